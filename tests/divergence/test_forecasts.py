import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import nsinfo
from nsinfo import InputError
from nsinfo.demo import example_run
from nsinfo.divergence import approximations, forecast, gaussian, gaussian_in_box, volume_ratio
from tests import exact
from tests.divergence.posteriors import LOG_2PI_E, Posterior

CORRELATED = np.linalg.inv([[1, 0.9], [0.9, 1]])


def by_quadrature(fisher, priors, peak):
    """Return D_KL and d of two parameters together, and of each, on a grid of prior quantiles."""
    quantiles = (np.arange(1000) + 0.5) / 1000
    axes = [nsinfo.Prior.of(p).ppf(quantiles) - at for p, at in zip(priors, peak, strict=True)]
    offsets = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    ratio = np.exp(-0.5 * (offsets @ fisher * offsets).sum(axis=-1)) + 1e-300
    ratio /= ratio.mean()
    for part in (ratio, ratio.mean(axis=1), ratio.mean(axis=0)):
        D_KL = np.mean(part * np.log(part))
        yield D_KL, 2 * np.mean(part * (np.log(part) - D_KL) ** 2)


@pytest.mark.parametrize(
    ("fisher", "priors", "peak", "closed"),
    [
        (CORRELATED, [(-10, 10), (-8, 12)], (0, 1), True),
        (CORRELATED, [(-10, 10), stats.norm(1, 2)], (0, 0), True),
        (CORRELATED, [(0, 10), (-10, 10)], (0, 0), False),
        (CORRELATED, [(3, 10), (-10, 1)], (0, 0), False),
        (np.outer([5, -3], [5, -3]), [(-5, 5), (-4, 6)], (0, 0), False),
        (np.diag([1, 0]), [(-10, 10), stats.loguniform(1e-6, 1)], (0, 0), False),
        (CORRELATED, [stats.loguniform(1e-3, 30), (-10, 10)], (2, 0), False),
        (CORRELATED, [stats.loguniform(1e-3, 30), (-10, 10)], (12, 0), False),
        (CORRELATED, [stats.truncnorm(0, 5), stats.expon()], (1, 1), False),
        (CORRELATED, [stats.cauchy(), stats.beta(2, 5)], (1, 0.3), False),
    ],
)
def test_forecast_matches_quadrature(fisher, priors, peak, closed):
    found = forecast(fisher, priors, fiducial=peak)
    assert found.closed_form == closed
    gains = (found, found["p0"], found["p1"])
    for gain, (D_KL, d) in zip(gains, by_quadrature(fisher, priors, peak), strict=True):
        assert pytest.approx(D_KL, abs=0.02) == gain.D_KL
        assert gain.d == pytest.approx(d, abs=0.05)


def test_gaussian_priors_agree_with_the_general_formula():
    found = forecast(CORRELATED, [stats.norm(0, 2), stats.norm(0, 3)])
    expected = gaussian([0, 0], np.linalg.inv(CORRELATED + np.diag([1 / 4, 1 / 9])), [0, 0], [4, 9])
    assert (found.D_KL, found.d) == pytest.approx((expected.D_KL, expected.d))


def test_a_correlated_gaussian_prior():
    mean, cov = np.array([1.0, 2.0]), np.array([[4.0, -3.0], [-3.0, 9.0]])
    after = np.linalg.inv(CORRELATED + np.linalg.inv(cov))
    centre = after @ np.linalg.solve(cov, mean)
    found = forecast(CORRELATED, stats.multivariate_normal(mean, cov), fiducial=[0, 0])
    expected = gaussian(centre, after, mean, cov)
    assert (found.D_KL, found.d) == pytest.approx((expected.D_KL, expected.d))
    assert float(found["p1"]) == pytest.approx(gaussian(centre[1], after[1, 1], 2, 9).D_KL)


def test_many_parameters_on_edges_and_unconstrained_over_many_decades():
    scales = np.logspace(-9, 9, 20)
    found = forecast(
        np.tile([1, 0], 10) / scales**2, [(0, 10 * s) for s in scales], fiducial=[0] * 20
    )
    assert pytest.approx(10 * (np.log(20) - LOG_2PI_E / 2), abs=0.02) == found.D_KL
    assert found.d == pytest.approx(10, abs=0.1)


def test_box_and_rule_of_thumb_differ_by_a_constant_for_each_parameter():
    found = gaussian_in_box([0, 0], [1e-20, 4], {"a": (-1e-8, 1e-8), "b": (-20, 20)}, units="bits")
    rule = volume_ratio([2e-8, 40], [1e-10, 2], units="bits")
    assert pytest.approx(rule - LOG_2PI_E / np.log(2)) == found.D_KL
    assert found.d == pytest.approx(2)
    assert json.loads(json.dumps(found.to_dict()))["parameters"]["b"]["d"] == pytest.approx(1)
    assert list(found.to_frame().index) == ["a", "b", "total"]


def test_a_data_frame_is_matched_by_name():
    fisher = pd.DataFrame(np.diag([1.0, 100.0]), index=["a", "b"], columns=["a", "b"])
    found = forecast(fisher, {"b": (0, 10), "a": (0, 100)}, fiducial={"b": 5, "a": 50})
    assert found["a"].D_KL == pytest.approx(found["b"].D_KL) == np.log(100) - LOG_2PI_E / 2


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: forecast([[1, 2], [2, 1]], [(0, 1)] * 2), "semi-definite"),
        (lambda: forecast(np.eye(3), [(0, 1)] * 2), "shape"),
        (lambda: forecast([np.nan], [(0, 1)]), "NaN"),
        (lambda: forecast([1], [(1, 0)]), "in order"),
        (lambda: forecast([1], {}), "1 to"),
        (lambda: forecast([1], {"a": (0, 1)}, fiducial={"b": 0}), "exactly a"),
        (lambda: gaussian_in_box([0, 0], np.ones((2, 2)), [(0, 1)] * 2), "positive definite"),
        (lambda: volume_ratio([1, 2], [1, 0]), "positive"),
        (lambda: volume_ratio([1, 2], [1]), "shape"),
    ],
)
def test_bad_input_is_refused(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_approximations_of_a_gaussian_run_with_a_declared_or_inferred_prior():
    cov, bounds = np.linalg.inv(CORRELATED), [(-10, 10), (-20, 20)]
    run = exact.gaussian_in_box([0, 0], cov, bounds).run(names=["a", "b"])
    for prior in (None, dict(zip("ab", bounds, strict=True))):
        found = approximations(run, prior=prior)
        assert found.gaussian == pytest.approx(gaussian_in_box([0, 0], cov, bounds).D_KL, abs=0.15)
        assert found.rule_of_thumb == pytest.approx(np.log(800), abs=0.15)
        assert found.independent == pytest.approx(found.rule_of_thumb - LOG_2PI_E)
        assert found.D_KL.value == nsinfo.analyze(run).D_KL.value
    bits = approximations(run, prior=prior, units="bits")
    assert bits.gaussian * np.log(2) == pytest.approx(found.gaussian)
    assert bits.D_KL.value * np.log(2) == pytest.approx(found.D_KL.value)


def test_approximations_show_how_far_from_gaussian_a_ring_is():
    posterior = Posterior.of("ring", 2)
    x = posterior.draw(2000, np.random.default_rng(0))
    run = nsinfo.from_arrays(x, posterior.logL(x), chain=False, names=["x0", "x1"])
    found = approximations(run, prior=posterior.prior)
    variance = (16 + 3 * 0.3**2) / 2
    assert found.gaussian == pytest.approx(np.log(400 / variance) - LOG_2PI_E, abs=0.03)
    assert "more than a Gaussian" in repr(found)
    assert "approximate" in found.table().to_text()
    with pytest.raises(InputError, match="prior="):
        approximations(run)


def test_the_unit_cube_stands_in_for_a_uniform_prior():
    run = example_run("lcdm", nlive=40)
    declared = approximations(run, prior={"Om": (0.01, 0.99), "hrd": (10, 1000)})
    assert approximations(run).gaussian == pytest.approx(declared.gaussian)
    bent = replace(run.parameters, values=np.log(run.parameters.values))
    found = approximations(replace(run, parameters=bent))
    assert found.gaussian == pytest.approx(declared.gaussian)
    assert "unit-cube" in exact.codes(found)


def test_bounds_are_matched_to_labels():
    mean, variances = pd.Series({"H0": 70, "Om": 0.3}), pd.Series({"H0": 1, "Om": 1e-4})
    bounds, exact_gain = {"Om": (0, 1), "H0": (20, 100)}, np.log(80 * 100) - LOG_2PI_E
    assert pytest.approx(exact_gain) == gaussian_in_box(mean, variances, bounds).D_KL
    assert pytest.approx(exact_gain) == forecast(1 / variances, bounds).D_KL


def test_an_upper_limit_under_a_log_uniform_prior():
    prior = stats.loguniform(1e-6, 1)
    logL = -0.5 * (prior.ppf((np.arange(10**5) + 0.5) / 10**5) / 0.01 - 1) ** 2
    exact_gain = np.average(logL, weights=np.exp(logL)) - np.log(np.exp(logL).mean())
    assert pytest.approx(exact_gain, abs=0.02) == forecast([1e4], [prior], fiducial=[0.01]).D_KL
