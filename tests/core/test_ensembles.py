"""Chains as users hand them over: flattened, joined, cut again and reweighted."""

import anesthetic
import numpy as np
import pytest

import nsinfo
from tests.exact import assert_calibrated, assert_totals, codes, gaussian_chain, pulls

TRUTH = {"logL_P": -2, "d": 4}


def walkers(n_walkers, steps, seed=0, correlation=0.9):
    """Return samples and logL, steps × walkers, as emcee keeps them."""
    chains = [gaussian_chain(4, steps, [seed, i], correlation) for i in range(n_walkers)]
    return tuple(np.stack(part, axis=1) for part in zip(*chains, strict=True))


def flattened(samples, logL, **options):
    return nsinfo.from_arrays(
        samples.reshape(-1, 4), logL.ravel(), weights=np.ones(logL.size), **options
    )


def test_walkers_are_found_and_their_errors_are_calibrated():
    runs = [flattened(*walkers(12, 600, seed)) for seed in range(80)]
    assert all(run.chain.max() == 11 for run in runs)
    assert_calibrated(pulls([nsinfo.analyze(run, n_draws=200) for run in runs], TRUTH))


@pytest.mark.parametrize("correlation", [0, 0.95])
def test_one_chain_stays_one(correlation):
    assert not flattened(*gaussian_chain(4, 50_000, 0, correlation)).chain.any()


def test_many_short_walkers_raise_few_false_alarms():
    runs = [flattened(*walkers(64, 200, seed, 0.97)) for seed in range(40)]
    assert np.mean([bool(codes(run) - {"burn-in"}) for run in runs]) <= 0.05


def test_a_stuck_walker_is_reported():
    samples, logL = walkers(32, 500)
    logL[:, 3] -= 12
    assert "chains-disagree" in codes(flattened(samples, logL))


def test_an_ensemble_that_is_still_climbing_is_reported():
    samples, logL = walkers(32, 300)
    logL -= np.linspace(2, 0, 300)[:, None]
    assert "drift" in codes(flattened(samples, logL, burn_in=0))


def test_chains_laid_end_to_end_each_lose_their_burn_in():
    samples, _ = walkers(6, 2000)
    samples += 8 * np.exp(-np.arange(2000) / 50)[:, None, None]
    samples = samples.swapaxes(0, 1)
    run = flattened(samples, -0.5 * np.square(samples).sum(axis=2))
    assert run.chain.max() == 5
    assert_totals(nsinfo.analyze(run), TRUTH)


def test_importance_samples_in_stages_are_no_chain():
    widths, rng = np.array([6, 3, 1.5, 1]), np.random.default_rng(0)
    x = np.vstack([width * rng.standard_normal((4000, 4)) for width in widths])
    logL = -0.5 * np.square(x).sum(axis=1)
    proposal = (np.exp(logL[:, None] / widths**2) / widths**4).sum(axis=1)
    run = nsinfo.from_arrays(x, logL, weights=np.exp(logL) / proposal)
    assert run.chain is None
    assert_totals(nsinfo.analyze(run), TRUTH)


def test_another_burn_in_replaces_the_first():
    run = nsinfo.load(flattened(*gaussian_chain(4, 1000)), names=list("abcd"))
    assert [len(nsinfo.load(run, burn_in=share)) for share in (0, 0.3, 0.5)] == [1000, 700, 500]
    assert nsinfo.load(run, burn_in=0).names == tuple("abcd")
    with pytest.raises(nsinfo.InputError, match="first loaded"):
        nsinfo.load(nsinfo.reweight(run, add_logL=1), burn_in=0)


def test_a_cut_in_the_likelihood_of_a_chain():
    run = flattened(*gaussian_chain(4, 20_000))
    cut = nsinfo.reweight(run, add_logL=lambda p: np.where(p["p0"] > 0, 0, -np.inf))
    assert_totals(nsinfo.analyze(cut), TRUTH)


def test_a_frame_whose_likelihood_anesthetic_changed():
    samples, logL = gaussian_chain(1, 20_000)
    frame = anesthetic.MCMCSamples(samples, columns=["a"], logL=logL)
    frame["logP"], frame["chi2"] = logL - 3, -2 * logL
    changed = frame.importance_sample(logL - 1, action="add")
    assert_totals(nsinfo.analyze(changed), {"logL_P": -1.5, "d": 1})


def test_one_prior_serves_models_with_different_parameters():
    def model(*names):
        samples, logL = gaussian_chain(len(names), 10_000, len(names), 0.5)
        return nsinfo.from_arrays(samples, logL, chain=True, names=names)

    models, box = {"small": model("a"), "large": model("a", "b")}, (-10, 10)
    found = nsinfo.compare(models, prior={"a": box, "b": box})["large"]
    assert_totals(found, {"logB": np.log(np.sqrt(2 * np.pi) / 20)})
    with pytest.raises(nsinfo.InputError, match="no parameter is named 'c'"):
        nsinfo.compare(models, prior={"c": box})
