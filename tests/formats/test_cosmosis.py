"""CosmoSIS's nested runs, whose live counts and volumes come back from the weights."""

from pathlib import Path

import numpy as np
import pytest

import nsinfo
from tests.exact import assert_totals, codes
from tests.formats import writers as w
from tests.formats.writers import NARROW, NLIVE, assert_same


@pytest.mark.parametrize("sampler", ["polychord", "multinest", "dynesty"])
def test_cosmosis(tmp_path, arrays, sampler):
    run = nsinfo.load(w.cosmosis_nested(tmp_path / "a.txt", arrays, sampler))
    assert np.array_equal(run.nlive, arrays.run().nlive)
    assert_same(run, arrays.run())
    assert run.has("importance-evidence") == (sampler == "multinest")
    assert run.names == (*w.COSMOSIS_NAMES, "COSMOLOGICAL_PARAMETERS--SIGMA_8")
    assert run.parameters.derived == {run.names[2]}
    assert [str(prior) for prior in run.parameters.priors.values()] == [
        "uniform on [-100, 100]",
        "norm(loc=0.5, scale=30) on [-100, 100]",
    ]


def test_cosmosis_without_its_hash_or_settings(tmp_path, narrow):
    path = w.cosmosis_nested(tmp_path / "a.txt", narrow, "polychord", header={}, mark="")
    assert_same(path, narrow.run())


def test_cosmosis_that_wrote_the_run_twice(tmp_path, narrow):
    rows = np.append(np.arange(500), np.arange(narrow.logL.size))
    assert_same(w.cosmosis_nested(tmp_path / "a.txt", narrow, "multinest", rows=rows), narrow.run())


def test_cosmosis_without_its_first_rows(tmp_path, narrow):
    path = w.cosmosis_nested(tmp_path / "a.txt", narrow, "polychord", rows=slice(400, None))
    assert_same(path, narrow.run())
    path = w.cosmosis_nested(tmp_path / "a.txt", narrow, "polychord", rows=slice(1200, None))
    with pytest.raises(nsinfo.InputError, match=r"first rows are missing|do not belong"):
        nsinfo.load(path)


def test_cosmosis_with_another_runs_evidence_is_refused(tmp_path, arrays):
    with pytest.raises(nsinfo.InputError, match="do not belong together"):
        nsinfo.load(w.cosmosis_nested(tmp_path / "a.txt", arrays, "polychord", log_z=-40.0))


def test_cosmosis_warns_of_failures_that_it_does_not_count(tmp_path, narrow):
    path = w.cosmosis_nested(tmp_path / "a.txt", narrow, "polychord", evaluations=9, successes=7)
    assert nsinfo.load(path).has("forbidden-unrecorded")


def test_surplus_prior_draws_whose_weights_underflow(tmp_path, narrow):
    extra = NARROW.sample(9 * NLIVE, seed=1, depth=1e-9)
    run = w.merged(narrow, extra)
    weights, logZ = w.weigh(run.logL, w.polychord_volumes(run.run().nlive))
    columns = {"like": run.logL, "post": run.logL, "weight": weights}
    path = w.cosmosis(tmp_path / "a.txt", run.samples, columns, {}, {"log_z": logZ})
    assert_same(path, run.run())


def test_cosmosis_nautilus(tmp_path):
    samples = np.random.default_rng(0).uniform(-5, 5, (8000, 2))
    logL = np.where(samples[:, 0] > 0, -np.inf, -0.5 * np.square(samples).sum(axis=1))
    weights, logZ = w.weigh(logL, np.full(8000, -np.log(8000)))
    with np.errstate(divide="ignore"):
        columns = {"log_weight": np.log(weights), "prior": np.full(8000, 5.0), "post": logL + 5}
    path = w.cosmosis(tmp_path / "a.txt", samples, columns, {}, {"log_z": logZ})
    found, exact = nsinfo.analyze(path), np.log(np.pi / 100)
    assert_totals(found, {"logZ": exact, "D_KL": -1 - exact, "d": 2})
    assert found.logZ.error == pytest.approx(np.sqrt(weights @ weights), rel=0.15)
    assert "forbidden-volume" in codes(found)


@pytest.mark.parametrize("header", [{"sampler": "multinest"}, {}])
def test_early_versions_call_the_likelihood_post(tmp_path, narrow, header):
    weights, _ = w.weigh(narrow.logL, w.multinest_volumes(narrow.logL.size))
    columns = {"post": narrow.logL, "weight": weights}
    assert_same(w.cosmosis(tmp_path / "a.txt", narrow.samples, columns, header), narrow.run())


def test_run_written_twice_by_a_job_that_left_no_footer(tmp_path, narrow):
    rows = np.append(np.arange(500), np.arange(narrow.logL.size))
    path = w.cosmosis_nested(tmp_path / "a.txt", narrow, "multinest", rows=rows, nsample="")
    assert_same(path, narrow.run())


def test_limits_without_a_start_are_varied(tmp_path, narrow):
    path = Path(w.cosmosis_nested(tmp_path / "a.txt", narrow, "polychord"))
    w.write(path, path.read_text().replace("-100.0 0.3 100.0", "-100.0 100.0"))
    described = nsinfo.load(path).parameters
    assert described.priors[w.COSMOSIS_NAMES[0]].support() == (-100, 100)
    assert len(described.derived) == 1 and not described.incomplete


def test_dynesty_gives_the_forbidden_volume_to_its_first_row(tmp_path, arrays):
    weights, logZ = w.dynesty_weights(arrays.logL, w.counts(arrays.logL.size))
    with np.errstate(divide="ignore"):
        log_weights = np.log(weights) + logZ - np.log(4)
    log_weights[0] = arrays.logL[0] + np.log(0.75 / 2)
    columns = {"log_weight": log_weights, "prior": weights * 0, "post": arrays.logL}
    footer = {"log_z": logZ - np.log(4)}
    path = w.cosmosis(tmp_path / "a.txt", arrays.samples, columns, {"sampler": "dynesty"}, footer)
    assert nsinfo.load(path).log_start == pytest.approx(-np.log(4), abs=0.02)
    assert_same(nsinfo.load(path, forbidden="prior"), arrays.run())
