"""Real anesthetic objects, on exact runs of a 2-d unit Gaussian in a disc of radius 10."""

import pickle

import anesthetic
import numpy as np
import pandas as pd
import pytest
from anesthetic.samples import merge_nested_samples, merge_samples_weighted

import nsinfo
from tests.exact import TOTALS, Arrays, Ball, assert_totals, assert_within, codes, threads

pytestmark = pytest.mark.filterwarnings("ignore:::anesthetic")

BALL = Ball()
ARRAYS = BALL.sample(500, seed=1, depth=12)


@pytest.fixture
def base():
    np.random.seed(0)  # noqa: NPY002
    return ARRAYS.anesthetic(labels={"x0": "$x$", "x1": "$y_1$"})


@pytest.fixture
def without_births():
    return anesthetic.NestedSamples(ARRAYS.samples, logL=ARRAYS.logL, logL_birth=500)


def values(source, **options):
    summary = nsinfo.analyze(source, **options)
    return np.array([getattr(summary, name).value for name in TOTALS])


BASE = values(ARRAYS.run())


def test_labelled_frame(base):
    before = base.copy()
    run = nsinfo.load(base)
    assert (run.names, run.labels) == (("x0", "x1"), {"x0": "x", "x1": "y_1"})
    assert np.array_equal(values(base), BASE)
    assert run.findings == ()
    pd.testing.assert_frame_equal(base, before)


def test_same_centre_spread_and_correlation_as_anesthetic(base):
    ours, theirs = nsinfo.analyze(base, n_draws=4000), base.stats(1000)
    for name, column in zip(TOTALS, ("logZ", "D_KL", "logL_P", "d_G"), strict=True):
        assert_within(getattr(ours, name), theirs[column].mean(), n_errors=4 / np.sqrt(1000))
        assert getattr(ours, name).error == pytest.approx(theirs[column].std(), rel=0.1)
    expected = np.corrcoef(theirs["logZ"], theirs["D_KL"])[0, 1]
    assert np.corrcoef(ours.logZ.draws, ours.D_KL.draws)[0, 1] == pytest.approx(expected, abs=0.02)


def test_round_trip(base):
    back = nsinfo.load(base).to_anesthetic()
    assert list(back.columns) == list(base.columns)
    for column in ("x0", "logL", "nlive"):
        assert np.array_equal(back[column], base[column])
    assert np.array_equal(back.get_weights(), base.get_weights())
    assert back.truncate(-3.0).logZ() == base.truncate(-3.0).logZ()


def test_integer_birth_and_integer_names(without_births):
    assert nsinfo.load(without_births).names == ("0", "1")
    assert np.array_equal(values(without_births), BASE)
    assert np.array_equal(values(without_births.sort_values(0)), BASE)


@pytest.mark.parametrize(
    "damage", [lambda s: s[s[0] > 0], lambda s: s.iloc[::2].reset_index(drop=True)]
)
def test_filtering_without_births_is_refused(without_births, damage):
    with pytest.raises(nsinfo.InputError, match="rows were removed"):
        nsinfo.load(damage(without_births))


def test_frames_without_volumes_are_refused(base):
    bare = anesthetic.NestedSamples(ARRAYS.samples, logL=ARRAYS.logL)
    for frame, cause in ((bare, "nlive"), (base[["x0", "logL"]], "nlive"), (base[["x0"]], "logL")):
        with pytest.raises(nsinfo.InputError, match=cause):
            nsinfo.load(frame)


def test_tempered(base, tmp_path):
    tempered = base.set_beta(0.5)
    summary = nsinfo.analyze(tempered)
    assert_totals(summary, Ball(sigma=np.sqrt(2)).truth)
    assert summary.beta == 0.5 and "tempered" in codes(summary)
    assert np.array_equal(values(tempered), values(base, beta=0.5))
    assert np.array_equal(values(pickle.loads(pickle.dumps(tempered))), values(tempered))
    assert nsinfo.load(tempered).to_anesthetic().logZ() == tempered.logZ()
    # These forget beta but keep the tempered weights.
    tempered.to_csv(tmp_path / "run.csv")
    assert values(anesthetic.read_csv(tmp_path / "run.csv")) == pytest.approx(BASE)
    assert np.array_equal(values(anesthetic.NestedSamples(tempered)), BASE)


@pytest.mark.parametrize("constant", [1.0, 5.0, -1.0])
def test_importance_sampled_constant_is_refused(base, constant):
    with pytest.raises(nsinfo.InputError, match="reweight"):
        nsinfo.load(base.importance_sample(np.full(len(base), constant)))


def test_replaced_likelihood(base):
    with pytest.raises(nsinfo.InputError, match="reweight"):
        nsinfo.load(base.importance_sample(4 * ARRAYS.logL + 1.4, action="replace"))
    base["logL"] = 4 * ARRAYS.logL + 1.4
    assert_totals(nsinfo.analyze(base), {"D_KL": Ball(sigma=0.5).truth["D_KL"], "d": 2})


def test_shifted_likelihood(base):
    base["logL"] += 3
    assert values(base) == pytest.approx(BASE + np.array([3, 0, 3, 0]))
    with pytest.raises(nsinfo.InputError, match="shifted"):
        nsinfo.load(base.recompute())


def test_mask_renormalises_the_prior_and_says_so(base):
    masked = nsinfo.analyze(base.importance_sample(base.x0 > 1, action="mask"))
    assert_within(masked.logZ, -6.762 + np.log(2 * np.pi))
    assert "rows-removed" in codes(masked)
    as_likelihood = nsinfo.reweight(base, add_logL=lambda p: np.where(p["x0"] > 1, 0, -np.inf))
    assert_within(nsinfo.analyze(as_likelihood).logZ, -7.591 + np.log(2 * np.pi))


@pytest.mark.parametrize("damage", [lambda s: s[s.x0 > 0], lambda s: s.iloc[::2]])
def test_filtered_rows_are_repaired(base, damage):
    summary = nsinfo.analyze(damage(base))
    assert_totals(summary, BALL.truth)
    assert "rows-removed" in codes(summary)
    assert np.array_equal(values(damage(base)), values(damage(base).recompute()))


def test_sorted_rows_are_repaired(base):
    assert np.array_equal(values(base.sort_values("x0")), BASE)
    assert "repaired" in codes(nsinfo.load(base.sort_values("x0")))


@pytest.mark.parametrize(
    "damage",
    [
        lambda s: s.sample(500),
        lambda s: s.sample(500, replace=True),
        lambda s: s.iloc[1000:],
        lambda s: s.iloc[1000:].recompute(),
        lambda s: s.iloc[100:],
        lambda s: s.iloc[:1500],
        lambda s: s.iloc[:1500].recompute(),
    ],
)
def test_rows_chosen_by_likelihood_are_refused(base, damage):
    with pytest.raises(nsinfo.InputError, match=r"removed|missing"):
        nsinfo.load(damage(base))


def test_dead_points_alone_serve_when_the_run_converged(base):
    assert values(base.iloc[:5000]) == pytest.approx(BASE, abs=0.005)


def test_truncated(base):
    assert_totals(nsinfo.analyze(base.truncate(-20.0)), BALL.truth)
    with pytest.raises(nsinfo.InputError, match="unfinished"):
        nsinfo.load(Ball(sigma=0.01).sample(100).anesthetic().truncate(-1e4))


def test_merged_and_concatenated(base):
    other = BALL.sample(300, seed=2).anesthetic(labels={"x0": "$x$", "x1": "$y_1$"})
    merged = merge_nested_samples([base, other])
    assert_totals(nsinfo.analyze(merged), BALL.truth)
    assert np.array_equal(values(pd.concat([base, other])), values(merged))
    assert nsinfo.load(merged).findings == ()


def test_merged_with_itself(base):
    doubled = nsinfo.analyze(merge_nested_samples([base, base]))
    assert doubled.logZ.error == nsinfo.analyze(base).logZ.error
    assert "repeated-rows" in codes(doubled)


def test_merge_with_a_run_without_births_is_refused(without_births):
    other = BALL.sample(500, seed=2)
    normal = anesthetic.NestedSamples(other.samples, logL=other.logL, logL_birth=other.births)
    with pytest.raises(nsinfo.InputError, match="no logL_birth"):
        nsinfo.load(merge_nested_samples([without_births, normal]))


@pytest.mark.parametrize(
    "reduce",
    [lambda s: s.compress(), lambda s: s.posterior_points(), lambda s: merge_samples_weighted([s])],
)
def test_posterior_points_give_no_evidence(base, reduce):
    summary = nsinfo.analyze(reduce(base))
    assert summary.logZ is None and summary.D_KL is None
    assert_totals(summary, {"logL_P": -1, "d": 2})
    assert "burn-in" not in codes(summary)


def with_forbidden(stand_in, prior_birth, allowed=0.25, replaced=False):
    """Return a run in which only the inner part of the disc is allowed."""
    rng = np.random.default_rng(3)
    deaths, births = threads(500, 12, rng)
    n_forbidden = int(500 * (1 - allowed) / (1 if replaced else allowed))
    born = np.where(births < 0, BALL.logL(births + np.log(allowed)), prior_birth)
    if replaced:
        born[rng.permutation(np.flatnonzero(births == 0))[:n_forbidden]] = stand_in
    logL = np.append(np.full(n_forbidden, stand_in), BALL.logL(deaths + np.log(allowed)))
    births = np.append(np.full(n_forbidden, prior_birth), born)
    return Arrays(rng.random((logL.size, 2)), logL, births)


@pytest.mark.parametrize("replaced", [False, True])
@pytest.mark.parametrize(
    ("stand_in", "prior_birth"), [(-1e30, np.nan), (-np.inf, np.nan), (-0.99e30, -np.inf)]
)
def test_forbidden_rows(stand_in, prior_birth, replaced):
    arrays = with_forbidden(stand_in, prior_birth, replaced=replaced)
    for source in (arrays.run(), arrays.anesthetic()):
        assert_totals(nsinfo.analyze(source), BALL.truth)
        assert codes(nsinfo.load(source)) == {"forbidden-volume"}


def test_forbidden_rows_that_share_the_prior_birth():
    assert_totals(nsinfo.analyze(with_forbidden(-1e30, -np.inf).run()), BALL.truth)
    with pytest.raises(nsinfo.InputError, match="replaced"):
        with_forbidden(-np.inf, -np.inf, replaced=True).run()


def test_rounded_likelihoods():
    rounded = Arrays(ARRAYS.samples, ARRAYS.logL.round(2), ARRAYS.births.round(2))
    for source in (rounded.run(), rounded.anesthetic()):
        assert values(source) == pytest.approx(BASE, abs=0.02)
        assert not any(finding.serious for finding in nsinfo.load(source).findings)


@pytest.mark.parametrize(("bad", "cause"), [(np.nan, "NaN"), (np.inf, r"\+inf")])
def test_likelihoods_that_are_not_numbers(base, bad, cause):
    base["logL"] = np.append(ARRAYS.logL[:-1], bad)
    with pytest.raises(nsinfo.InputError, match=cause):
        nsinfo.load(base)


@pytest.mark.parametrize("offset", [1e9, -1e9, -1e12])
def test_offsets(offset):
    shifted = Arrays(ARRAYS.samples, ARRAYS.logL + offset, ARRAYS.births + offset).anesthetic()
    assert values(shifted) - [offset, 0, offset, 0] == pytest.approx(BASE, abs=0.002)
