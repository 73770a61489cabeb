import json

import numpy as np
import pytest
from scipy import stats

import nsinfo
from nsinfo.formulas.nested.insertion import insertion_ranks
from tests.exact import Arrays, Ball, assert_totals, codes, gaussian_chain, gaussian_in_box

BALL = Ball(4)


def unfair(power, nlive=200, seed=0):
    """Return a run whose new points favour the centre of each contour."""
    rng = np.random.default_rng(seed)
    deaths = -np.cumsum(rng.exponential(size=(nlive, 60)) * rng.choice([1, power], (nlive, 60)), 1)
    births = np.hstack([np.zeros((nlive, 1)), deaths[:, :-1]])
    kept = births > -16
    born = np.where(births < 0, BALL.logL(births), -np.inf)[kept]
    return Arrays(rng.random((kept.sum(), 1)), BALL.logL(deaths[kept]), born)


def test_insertion_ranks_match_anesthetic():
    from anesthetic.utils import compute_insertion_indexes

    arrays = BALL.sample(50)
    order = np.argsort(arrays.births)[50:]
    theirs = compute_insertion_indexes(arrays.logL, arrays.births)[order]
    assert np.array_equal(np.floor(insertion_ranks(arrays.logL, arrays.births) * 50), theirs)


def test_insertion_ranks_are_uniform_when_the_live_count_varies():
    parts = [BALL.sample(n, seed=n, depth=depth) for n, depth in ((100, 14), (400, 6))]
    logL, births = (np.concatenate([getattr(p, key) for p in parts]) for key in ("logL", "births"))
    diagnosis = nsinfo.diagnose(nsinfo.from_arrays(None, logL, logL_birth=births))
    assert stats.kstest(diagnosis.insertion_ranks, "uniform").pvalue > 0.01


def test_an_unfair_sampler_shows_in_every_result():
    run = unfair(10).run()
    assert not nsinfo.diagnose(run).ok
    with pytest.warns(nsinfo.NsinfoWarning, match="insertion-index"):
        assert "insertion-index" in codes(nsinfo.compare([run, BALL.sample(100).run()]))


def test_false_alarms_stay_under_five_per_cent():
    alarms = [
        bool(
            nsinfo.diagnose(
                *(BALL.sample(100, 2 * s + i).run() for i in (0, 1)), n_draws=200
            ).findings
        )
        for s in range(200)
    ]
    assert np.mean(alarms) <= 0.05


def test_repeats_that_scatter():
    runs = [Ball(4, radius).sample(200, seed).run() for seed, radius in enumerate((10, 10, 14))]
    assert codes(nsinfo.diagnose(runs)) == {"run-scatter"}
    with pytest.raises(nsinfo.InputError, match="same run"):
        nsinfo.diagnose(runs[0], runs[0])


def test_early_termination_estimates_the_missing_evidence():
    arrays = Ball(2).sample(1000, depth=12)
    whole = nsinfo.analyze(arrays.run()).logZ.value
    early = nsinfo.diagnose(
        nsinfo.from_arrays(
            None, arrays.logL[:4700], nlive=np.full(4700, 1000), allow_unfinished=True
        )
    )
    missing = whole - early.summaries[0].logZ.value
    assert early.measurements["evidence still missing"] == pytest.approx(missing, rel=0.5)
    assert not early.ok and "unfinished" in codes(early)


def test_plateau():
    arrays = Ball(2).sample(300)
    run = nsinfo.from_arrays(None, np.maximum(arrays.logL[150:], arrays.logL[300]), nlive=300)
    assert "plateau" in codes(nsinfo.diagnose(run))


def test_prior_edge_names_only_the_pressed_parameter():
    arrays = gaussian_in_box([0, 0], np.eye(2), [(-0.5, 20), (-10, 10), (0, 1)])
    (finding,) = nsinfo.diagnose(arrays.run(names=["mass", "b", "free"]))
    assert finding.code == "prior-edge" and "prior: mass at -0.49" in finding.message
    assert "free" not in finding.message and " b " not in finding.message


def test_few_effective_samples():
    assert "low-ess" in codes(nsinfo.diagnose(Ball(2).sample(12).run()))


def descending(share):
    samples, _ = gaussian_chain(3, 10000)
    samples += 30 * np.maximum(1 - np.arange(10000) / (share * 10000), 0)[:, None]
    return samples, -0.5 * np.square(samples).sum(axis=1)


@pytest.mark.parametrize(("share", "cut"), [(0.1, "30%"), (0.33, "50%"), (0.6, "70%")])
def test_burn_in_is_cut_until_the_chain_has_settled(share, cut):
    summary = nsinfo.analyze(nsinfo.from_arrays(*descending(share), weights=np.ones(10000)))
    assert_totals(summary, {"logL_P": -1.5, "d": 3})
    assert any(f.code == "burn-in" and cut in f.message for f in summary.findings)
    assert codes(summary) == {"burn-in", "no-evidence"}


@pytest.mark.parametrize(("share", "burn_in"), [(0.1, 0), (0.01, 0), (0.95, None)])
def test_drift_is_serious(share, burn_in):
    run = nsinfo.from_arrays(*descending(share), weights=np.ones(10000), burn_in=burn_in)
    assert any(f.code == "drift" and f.serious for f in nsinfo.diagnose(run))


def test_chains_that_settled_in_different_places():
    (x, first), (y, second) = gaussian_chain(3, 5000), gaussian_chain(3, 5000, seed=1)
    chain = np.repeat([0, 1], 5000)
    run = nsinfo.from_arrays(np.vstack([x, y]), np.append(first, second - 8), chain=chain)
    assert any(f.code == "chains-disagree" and f.serious for f in nsinfo.diagnose(run))


def test_check_command(cli, tmp_path):
    good = cli("check", BALL.sample(200).write_polychord(tmp_path / "good"))
    assert good.exit_code == 0 and "No check failed" in good.stdout
    bad = cli("check", BALL.sample(200, depth=0.5).write_polychord(tmp_path / "bad"), "--json")
    assert bad.exit_code == 1 and json.loads(bad.stdout)["findings"][0]["code"] == "unfinished"
