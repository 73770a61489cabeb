"""The prior that one parameter was sampled with, where its density must be known exactly."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from nsinfo.base.errors import InputError
from nsinfo.base.types import Array
from nsinfo.formulas.goodness.same_distribution import misfit_log_p
from nsinfo.run.prior import Prior
from nsinfo.run.record import Run

_REJECTED = math.log(1e-3)
_LOG_ODDS_FOR_LOG_UNIFORM = 3.0
_ROWS_AT_AN_EDGE = 10


class SampledPrior(NamedTuple):
    """One parameter's prior.

    Attributes
    ----------
    reach
        The furthest that its bounds may lie.
    is_marginal
        False if a cut joins it to other parameters, so that its draws follow another density.
    assumed
        Whether it merely fits the draws.
    """

    name: str
    prior: Prior
    reach: Array
    is_marginal: bool = True
    assumed: bool = False


def sampled_prior(run: Run, name: str, draws: Array | None, *, keyword: str) -> SampledPrior:
    """Return the prior that is declared, or that the unit cube or the prior's `draws` show.

    `keyword` is how the caller's user can give the prior, if none is found.
    """
    draws = None if draws is None else draws[:, run.parameters.index(name)]
    if (declared := run.parameters.priors.get(name)) is not None:
        fits = draws is None or misfit_log_p(declared.cdf(draws)) > _REJECTED
        return SampledPrior(name, declared, np.array(declared.support()), fits)
    values, cube = run.column(name), run.parameters.unit_cube
    order = np.argsort(values)
    found = None
    axes = [] if cube is None or run.log_prior_ratio is not None else list(cube[order].T)
    if own := [u for axis in axes for u in (axis, 1 - axis) if (np.diff(u) > -1e-12).all()]:
        found = _of_quantiles(name, values[order], own[0])
    elif draws is not None and np.ptp(values) > 0:
        found = _uniform(name, values[order], draws)
    if found is None:
        raise InputError(
            f"the prior that {name} was sampled with is not declared, and the run does not show "
            f"what it is; give it, as in {keyword}={{{name!r}: (low, high)}}"
        )
    return found


def _of_quantiles(name: str, values: Array, quantiles: Array) -> SampledPrior | None:
    def line(x: Array, y: Array) -> tuple[float, float] | None:
        slope, start = np.polyfit(x, y, 1)
        return (start, slope) if np.abs(start + slope * x - y).max() < 1e-7 * np.ptp(y) else None

    if fit := line(quantiles, values):
        prior = Prior.uniform(fit[0], sum(fit))
    elif values[0] > 0 and (fit := line(quantiles, np.log(values))):
        prior = Prior("loguniform", {"a": math.exp(fit[0]), "b": math.exp(sum(fit))})
    elif fit := line(ndtri(quantiles), values):
        prior = Prior("norm", {"loc": fit[0], "scale": fit[1]})
    else:
        return None
    return SampledPrior(name, prior, prior.support() + np.array([-1e-7, 1e-7]) * np.ptp(values))


def _uniform(name: str, values: Array, draws: Array) -> SampledPrior | None:
    ends, spacing = values[[0, -1]], np.ptp(values) / draws.size
    # Where the posterior presses on an edge, the later rows place it far better than the draws.
    local = (values[[_ROWS_AT_AN_EDGE, -1 - _ROWS_AT_AN_EDGE]] - ends) / _ROWS_AT_AN_EDGE
    low, high = ends - np.clip(local, -spacing, spacing)
    prior = Prior.uniform(low, high)
    if misfit_log_p(prior.cdf(draws)) < _REJECTED:
        return None
    if low > 0:
        log_odds = np.log((high - low) / math.log(high / low) / draws).sum()
        if log_odds > _LOG_ODDS_FOR_LOG_UNIFORM:
            return None
    reach = ends - np.clip(12 * local, -7 * spacing, 7 * spacing)
    return SampledPrior(name, prior, reach, assumed=True)
