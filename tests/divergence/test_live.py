import io
import pickle
import sys

import dynesty
import numpy as np
import pytest

import nsinfo
from nsinfo import live
from tests.exact import TOTALS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:dynesty")


def gaussian(x):
    return -x @ x / 2


def mostly_forbidden(x):
    return gaussian(x) if abs(x).max() < 3 else -np.inf


def floored(x):
    return max(gaussian(x), -12.0)


def box(u):
    return 20 * u - 10


def make(kind, likelihood=gaussian):
    rstate = np.random.default_rng(1)
    return kind(likelihood, box, 2, nlive=40, bound="single", bootstrap=0, rstate=rstate)


def assert_ends_as_analyze(view, sampler, text):
    final = nsinfo.analyze(sampler)
    for name in TOTALS:
        assert getattr(view.summary, name).value == pytest.approx(getattr(final, name).value, 1e-9)
    last = text.rstrip().rpartition("\r")[2]
    assert last.startswith(f"logZ {final.logZ} | D_KL {final.D_KL} | d {final.d} |")
    assert text.endswith("\n")


@pytest.mark.parametrize("likelihood", [gaussian, mostly_forbidden, floored])
def test_static_run_ends_as_analyze(likelihood, capsys):
    sampler = make(dynesty.NestedSampler, likelihood)
    sampler.run_nested(print_func=(view := nsinfo.live_view(sampler)))
    text = capsys.readouterr().err
    assert text.startswith("\rprovisional: ")
    assert_ends_as_analyze(view, sampler, text)


@pytest.mark.parametrize("likelihood", [gaussian, mostly_forbidden, floored])
def test_dynamic_run_ends_as_analyze_after_every_batch(likelihood, capsys):
    sampler = make(dynesty.DynamicNestedSampler, likelihood)
    view = nsinfo.live_view(sampler)
    sampler.run_nested(maxbatch=0, dlogz_init=0.1, print_func=view)
    assert_ends_as_analyze(view, sampler, capsys.readouterr().err)
    old = dynesty.__version__ < "3.2" and likelihood is mostly_forbidden
    for mode in ["weight"] if old else ["weight", "full"]:
        sampler.add_batch(nlive=25, mode=mode, print_func=view)
        assert_ends_as_analyze(view, sampler, capsys.readouterr().err)


def test_dynamic_run_that_stops_itself(capsys):
    sampler = make(dynesty.DynamicNestedSampler)
    sampler.run_nested(n_effective=400, print_func=(view := nsinfo.live_view(sampler)))
    text = capsys.readouterr().err
    assert text.count("\n") == sampler.batch + 1 > 1
    assert_ends_as_analyze(view, sampler, text)


@pytest.mark.parametrize("likelihood", [gaussian, mostly_forbidden, floored])
def test_without_final_live_points_the_last_values_are_current(likelihood):
    sampler = make(dynesty.NestedSampler, likelihood)
    sampler.run_nested(add_live=False, print_func=(view := nsinfo.live_view(sampler)))
    assert view.summary.D_KL.value == pytest.approx(nsinfo.analyze(sampler).D_KL.value, 1e-9)


def test_a_run_stopped_short_stays_provisional(capsys):
    sampler = make(dynesty.NestedSampler, lambda x: gaussian(1000 * x))
    sampler.run_nested(maxiter=60, print_func=nsinfo.live_view(sampler))
    assert capsys.readouterr().err.rstrip().rpartition("\r")[2].startswith("provisional: logZ")


def test_updating_at_every_step_gives_numbers_and_changes_nothing(monkeypatch, capsys):
    monkeypatch.setattr(live, "_MIN_WAIT", 0.0)
    monkeypatch.setattr(live, "_TIME_SHARE", np.inf)
    options = {"maxbatch": 1, "nlive_init": 12, "nlive_batch": 12, "dlogz_init": 0.5}
    watched, alone = (make(dynesty.DynamicNestedSampler) for _ in range(2))
    watched.run_nested(print_func=nsinfo.live_view(watched), **options)
    alone.run_nested(print_progress=False, **options)
    for key in ("samples", "logl", "logvol", "logwt"):
        np.testing.assert_array_equal(watched.results[key], alone.results[key])
    text = capsys.readouterr().err
    assert text.count("provisional: logZ") > 50
    assert "no estimate" not in text
    pickle.dumps(watched)


def test_no_fault_stops_the_run(monkeypatch, capsys):
    monkeypatch.setattr(live, "summarise", lambda *_: 1 / 0)
    sampler = make(dynesty.NestedSampler)
    sampler.run_nested(print_func=(view := nsinfo.live_view(sampler)))
    assert view.summary is None
    assert "no estimate (division by zero)" in capsys.readouterr().err


def test_a_closed_terminal_does_not_stop_the_run(monkeypatch):
    closed = io.StringIO()
    closed.close()
    monkeypatch.setattr(sys, "stderr", closed)
    sampler = make(dynesty.NestedSampler)
    sampler.run_nested(print_func=(view := nsinfo.live_view(sampler)))
    assert view.summary.logZ.value == nsinfo.analyze(sampler).logZ.value


def test_only_a_sampler_is_taken():
    with pytest.raises(nsinfo.InputError, match=r"live_view\(sampler\)"):
        nsinfo.live_view({"logl": []})
