import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nsinfo
from nsinfo.formulas.nested.volumes import log_widths
from tests.exact import (
    TOTALS,
    Ball,
    assert_calibrated,
    assert_totals,
    assert_within,
    codes,
    gaussian_chain,
    pulls,
)

ARRAYS = Ball(3).sample(200, seed=2)
RUN = ARRAYS.run()


@pytest.mark.parametrize(("ball", "nlive"), [(Ball(2), 200), (Ball(10, 20), 100)])
def test_errors_are_calibrated(ball, nlive):
    runs = (ball.sample(nlive, seed).run() for seed in range(300))
    assert_calibrated(pulls([nsinfo.analyze(run, n_draws=200) for run in runs], ball.truth))


def test_logZ_is_unbiased_at_25_live_points():
    ball = Ball(10, 170)
    found = [nsinfo.analyze(ball.sample(25, s).run(), n_draws=2).logZ.value for s in range(300)]
    standard_error = np.std(found) / np.sqrt(300)
    # Steps of n/(n+1) would be off by D_KL/2n.
    assert ball.truth["D_KL"] / 50 > 8 * standard_error
    assert abs(np.mean(found) - ball.truth["logZ"]) < 3 * standard_error


@pytest.mark.filterwarnings("ignore::nsinfo.NsinfoWarning")
def test_chain_errors_allow_for_autocorrelation():
    runs = (
        nsinfo.from_arrays(*gaussian_chain(4, 8000, s), chain=np.zeros(8000)) for s in range(150)
    )
    summaries = [nsinfo.analyze(run, n_draws=200) for run in runs]
    assert_calibrated(pulls(summaries, {"logL_P": -2, "d": 4}))
    assert np.mean(["drift" in codes(summary) for summary in summaries]) < 0.04


def test_importance_errors_are_calibrated():
    ball, summaries = Ball(2), []
    for seed in range(200):
        logL = ball.logL(np.log(np.random.default_rng(seed).random(5000)))
        run = nsinfo.from_arrays(None, logL, log_volumes=np.full(5000, -np.log(5000)))
        summaries.append(nsinfo.analyze(run, n_draws=200))
    assert_calibrated(pulls(summaries, ball.truth))


@pytest.mark.parametrize("ball", [Ball(1), Ball(2, 1.5), Ball(30, 50), Ball(300, 200)])
def test_block_draws_match_the_first_order_closed_form(ball):
    run = ball.sample(60).run()
    summary, step = nsinfo.analyze(run, n_draws=20000), 1 / run.nlive
    m, width = run.moments, np.exp(log_widths(run.nlive) + np.cumsum(step))
    terms = {"logZ": 1 + 0 * step, "logL_P": m.deviations, "d": 2 * m.deviations**2 - m.d}
    for name, term in terms.items():
        # A longer step gives its row more volume, and every later row less.
        mass = m.weights * term
        slope = mass / width - (mass.sum() - np.cumsum(mass))
        expected = np.sqrt(np.sum((slope * step) ** 2))
        assert getattr(summary, name).error == pytest.approx(expected, rel=0.08), name


@given(st.sampled_from([-1e9, -1e3, 0.5, 1e9]), st.integers(0, 1000))
def test_a_constant_moves_only_logZ_and_the_fit(constant, seed):
    arrays = Ball(2).sample(60, seed, depth=7)
    plain, moved = (
        nsinfo.analyze(nsinfo.from_arrays(None, arrays.logL + c, nlive=60)) for c in (0, constant)
    )
    for name, shift in zip(TOTALS, (constant, 0, constant, 0), strict=True):
        before, after = getattr(plain, name), getattr(moved, name)
        assert after.value - shift == pytest.approx(before.value, abs=1e-5)
        assert after.draws - shift == pytest.approx(before.draws, abs=0.02)


@pytest.mark.filterwarnings("ignore::nsinfo.NsinfoWarning")
@given(st.lists(st.floats(-1e4, 1e4), min_size=5, max_size=300), st.integers(2, 5))
def test_information_is_never_negative_and_the_split_is_exact(logL, nlive):
    run = nsinfo.from_arrays(None, logL, nlive=nlive, allow_unfinished=True)
    s = nsinfo.analyze(run, n_draws=50)
    assert s.D_KL.value >= 0 and (s.D_KL.draws >= 0).all() and (s.d.draws >= 0).all()
    assert s.logZ.value == s.logL_P.value - s.D_KL.value
    assert np.array_equal(s.logZ.draws, s.logL_P.draws - s.D_KL.draws)
    json.dumps(s.to_dict(), allow_nan=False)


def test_draws_repeat_for_one_run_and_are_independent_between_runs():
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    assert repr(nsinfo.analyze(RUN)) == repr(nsinfo.analyze(ARRAYS.run()))
    ours, other = (nsinfo.analyze(run, rng=1) for run in (RUN, Ball(3).sample(200, 1).run()))
    assert abs(np.corrcoef(ours.logZ.draws, other.logZ.draws)[0, 1]) < 0.13
    generator = np.random.default_rng(1)
    assert np.array_equal(nsinfo.analyze(RUN, rng=generator).d.draws, ours.d.draws)
    assert not np.array_equal(nsinfo.analyze(RUN, rng=generator).d.draws, ours.d.draws)
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_derived_quantities():
    s = nsinfo.analyze(RUN)
    assert RUN.weights @ s.shannon_information == pytest.approx(s.D_KL.value)
    assert s.shannon_information == pytest.approx(RUN.logL - s.logZ.value)
    assert s.compression.value == pytest.approx(np.exp(s.D_KL.value))
    bits = s.in_bits()
    assert bits.D_KL.value == pytest.approx(s.D_KL.value / np.log(2))
    assert bits.compression.value == pytest.approx(s.compression.value)
    assert bits.d is s.d and bits.in_bits().logZ.value == bits.logZ.value
    assert s.to_frame().loc["d", "error"] == s.d.error
    assert nsinfo.analyze(Ball(400, 300).sample(10).run()).compression is None


def test_temperature_curve_follows_the_truth():
    curve = nsinfo.temperature_curve(RUN, [0, 0.01, 0.3, 1, 4, 1e6])
    assert (curve.logZ[0].value, curve.D_KL[0].value) == pytest.approx((0, 0), abs=1e-12)
    for i in (1, 2, 3, 4):
        for name, truth in Ball(3, sigma=curve.beta[i] ** -0.5).truth.items():
            assert_within(getattr(curve, name)[i], truth)
    assert curve.d[3].error == nsinfo.analyze(RUN).d.error
    assert curve.d[-1] is None and codes(curve) == {"beta-out-of-reach"}
    default = nsinfo.temperature_curve(RUN, n_draws=10)
    assert default.D_KL[0].value < 0.01 and 1 in default.beta
    with pytest.raises(nsinfo.InputError, match="beta = 1e"):
        nsinfo.analyze(RUN, beta=1e6)


def test_the_forms_of_from_arrays_agree():
    shuffle = np.random.default_rng(0).permutation(len(RUN))
    samples, logL = ARRAYS.samples[shuffle], ARRAYS.logL[shuffle]
    for form in ({"nlive": 200}, {"nlive": RUN.nlive[shuffle]}):
        run = nsinfo.from_arrays(samples, logL, **form)
        assert np.array_equal(run.weights, RUN.weights)
        assert np.array_equal(run.samples, RUN.samples)


@pytest.mark.parametrize("ndim", [5, 20])
def test_one_live_count_notices_missing_final_live_points(ndim):
    ball = Ball(ndim, 20)
    for seed in range(10):
        arrays = ball.sample(300, seed, depth=ball.truth["D_KL"] + 0.5)
        whole = nsinfo.from_arrays(None, arrays.logL, nlive=300, allow_unfinished=True)
        assert whole.nlive[-1] == 1
        with pytest.raises(nsinfo.InputError, match="final live points are missing"):
            nsinfo.from_arrays(None, arrays.logL[:-300], nlive=300)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"logL": np.append(ARRAYS.logL[1:], np.nan)}, "NaN"),
        ({"logL": np.append(ARRAYS.logL[1:], np.inf)}, r"\+inf"),
        ({"logL": np.full(len(RUN), -np.inf)}, "zero likelihood"),
        ({"logL": ARRAYS.logL[1:]}, "shape"),
        ({"logL": ["a"] * len(RUN)}, "real numbers"),
        ({"samples": ARRAYS.samples.T}, "rows, parameters"),
        ({"logL": ARRAYS.births, "logL_birth": ARRAYS.logL}, "swapped"),
        ({"logL": -2 * ARRAYS.logL}, "not the contours"),
        ({"logL_birth": None}, "exactly one"),
        ({"nlive": 200}, "exactly one"),
        ({"logL_birth": None, "nlive": 0}, "positive whole"),
        ({"logL_birth": None, "nlive": 2.5}, "positive whole"),
        ({"logL_birth": None, "nlive": 10**6}, "only"),
        ({"names": ["a", "b"]}, "2 names for 3"),
        ({"names": ["a", "b", "a"]}, "both named"),
        ({"forbidden": "drop"}, "zero"),
        ({"samples": [], "logL": [], "logL_birth": []}, "0 samples"),
    ],
)
def test_bad_arrays(changes, cause):
    good = {"samples": ARRAYS.samples, "logL": ARRAYS.logL, "logL_birth": ARRAYS.births}
    with pytest.raises(nsinfo.InputError, match=cause):
        nsinfo.from_arrays(**good | changes)


@pytest.mark.parametrize("source", [None, 3, np.ones((5, 2)), [RUN], {"a": 1}, "no/such/run"])
def test_sources_of_the_wrong_kind(source):
    with pytest.raises(nsinfo.InputError):
        nsinfo.analyze(source)


@pytest.mark.parametrize("options", [{"beta": -1}, {"beta": [1, 2]}, {"n_draws": 1}])
def test_bad_options(options):
    with pytest.raises(nsinfo.InputError, match=next(iter(options))):
        nsinfo.analyze(RUN, **options)


def test_a_run_owns_its_arrays():
    logL = ARRAYS.logL.copy()
    run = nsinfo.from_arrays(ARRAYS.samples, logL, nlive=200)
    logL[:] = 0
    assert np.array_equal(run.logL, RUN.logL)
    with pytest.raises(ValueError, match="read-only"):
        run.samples[0] = 0


def test_reference_runs(shared, truth):
    paths = sorted((shared / "cosmology" / "runs").glob("*.npz"))
    assert len(paths) == 14
    for path in paths:
        model, *data = path.stem.removesuffix("_dynamic").removesuffix("_infcut").split("_")
        expected = {name: truth["runs"][model]["+".join(data)][name] for name in TOTALS}
        assert_totals(nsinfo.analyze(path, forbidden="prior"), expected, n_errors=3)
        if "infcut" in path.stem:
            assert_within(nsinfo.analyze(path).logZ, expected["logZ"] - 0.254892, n_errors=3)


def test_stats_command(cli, tmp_path):
    first, second = (Ball(3).sample(200, s).write_polychord(tmp_path / f"r{s}") for s in (0, 1))
    summary = nsinfo.analyze(first)
    assert str(summary.logZ) in cli("stats", first).stdout
    lines = [json.loads(line) for line in cli("stats", first, second, "--json").stdout.splitlines()]
    assert len(lines) == 2 and lines[0]["logZ"] == summary.logZ.to_dict()
    rows = cli("stats", first, second, "--format", "csv").stdout.splitlines()
    assert len(rows) == 3 and rows[1].startswith(str(first))
    bits = json.loads(cli("stats", first, "--json", "--bits").stdout)
    assert bits["D_KL"]["value"] == pytest.approx(summary.D_KL.value / np.log(2))
    failed = cli("stats", tmp_path / "absent", "--json")
    assert failed.exit_code == 1 and not failed.stdout and "absent" in failed.stderr


def test_heavy_libraries_stay_off_the_way_from_file_to_table(tmp_path):
    root = ARRAYS.write_polychord(tmp_path / "run")
    script = f"""
import sys, nsinfo, nsinfo.cli
assert "numpy" not in sys.modules
for words in (["--help"], ["stats", {root!r}]):
    nsinfo.cli.main(words, standalone_mode=False)
heavy = {{"scipy", "pandas", "matplotlib", "anesthetic", "dynesty", "h5py", "yaml"}}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_births_below_the_stand_ins_of_other_samplers():
    arrays = Ball().sample(300)

    def steep(logL):
        with np.errstate(invalid="ignore"):
            return np.where(logL < -20, logL * 10.0 ** (-4 * (logL + 20)), logL)

    run = nsinfo.from_arrays(arrays.samples, steep(arrays.logL), logL_birth=steep(arrays.births))
    assert (run.logL == -np.inf).sum() > 100
    assert np.array_equal(run.nlive, arrays.run().nlive)
