from dataclasses import replace

import numpy as np
import pytest

from nsinfo import parameter_information
from nsinfo.formulas.marginals.convex_support import outline
from tests.exact import assert_within, codes
from tests.parameters.transforms import TRANSFORMS

pytestmark = pytest.mark.filterwarnings("error")

LENSING, ARITHMETIC, BINARY, CORRELATED, FRACTIONS, FUNNEL, _, TAIL = TRANSFORMS.values()


@pytest.mark.parametrize("with_cube", [False, True])
@pytest.mark.parametrize("title", TRANSFORMS)
def test_every_column(title, with_cube):
    problem = TRANSFORMS[title]
    found = parameter_information(problem.run(with_cube=with_cube and "cut" not in title))
    assert found.sampled == tuple(found)[:3]
    for name, marginal in found.items():
        assert_within(marginal.D_KL, problem.truth[name][0], 3.5)
    assert sum(m.share.value for m in found.values() if m.share) == pytest.approx(
        found.total.value - found.remainder.value
    )


@pytest.mark.parametrize(
    ("problem", "names"),
    [(LENSING, ["S8", "Omh2"]), (ARITHMETIC, ["product", "radius"]), (BINARY, ["chirp"])],
)
def test_a_derived_prior_is_computed_from_the_sampled_ones(problem, names):
    found = parameter_information(problem.run(1))
    for name in names:
        assert found[name].prior == "from those of the sampled parameters"
        # A fit to the run's own prior samples leaves 0.04 to 0.07.
        assert found[name].D_KL.error < 0.03
        assert_within(found[name].D_KL, problem.truth[name][0], 3)
        assert_within(found[name].d, problem.truth[name][1], 3)


def test_a_column_that_is_no_function_of_the_sampled_ones_is_fitted():
    found = parameter_information(LENSING.run(), sampled=["Om", "h"])["S8"]
    assert found.prior_source == "own samples"
    assert_within(found.D_KL, LENSING.truth["S8"][0], 3)


def test_a_transform_that_mixes_cube_axes_is_learnt():
    found = parameter_information(CORRELATED.run(with_cube=True))["y"]
    assert found.prior == "the sampler's transform of several axes"
    assert found.D_KL.error < 0.025


def test_derived_columns_do_not_describe_a_sampled_prior():
    found = parameter_information(ARITHMETIC.run(2))
    assert found["x"].prior == "uniform on [-5, 5]"


def test_derived_columns_are_found_when_a_file_marks_none():
    run = LENSING.run()
    run = replace(run, parameters=replace(run.parameters, derived=frozenset()))
    found = parameter_information(run)
    assert found.sampled == ("Om", "s8", "h")
    assert "derived-detected" in codes(found)


@pytest.mark.parametrize("problem", [ARITHMETIC, FRACTIONS])
def test_derived_columns_are_found_with_few_live_points(problem):
    for seed in range(4):
        found = parameter_information(problem.run(seed, 100), n_draws=20)
        assert found.sampled == ("x", "y", "z")


def test_a_pair_whose_prior_is_a_funnel():
    # A Gaussian copula for this prior gave 0.4 nats more than the whole run holds.
    pair = parameter_information(FUNNEL.run(with_cube=True)).pair("scale", "x")
    assert_within(pair.D_KL, FUNNEL.truth[None][0], 3)
    assert pair.D_KL.error < 0.13
    assert pair.gaussian


def test_a_peak_in_the_tail_of_its_prior_is_no_limit():
    verdicts = {parameter_information(TAIL.run(seed))["x"].verdict for seed in range(6)}
    assert verdicts == {"constrained"}


def test_an_outline_follows_a_hollow_cut():
    x, y = np.random.default_rng(0).random((2, 2000))
    kept = y < x**2 + 0.2
    region = outline(x[kept], y[kept], np.full(kept.sum(), 1 / kept.sum()))
    # A straight cut would be 0.2 too high here.
    assert region.chord(np.array([0.45]))[0] == pytest.approx(0.45**2 + 0.2, abs=0.02)


def test_a_combination_of_one_parameter_has_its_figures():
    found = parameter_information(LENSING.run())
    (alone,) = (c for c in found.combinations() if list(c.coefficients) == ["h"])
    assert alone.D_KL is found["h"].D_KL
