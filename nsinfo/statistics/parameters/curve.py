"""What a figure needs to draw one parameter: its posterior, its prior and their ratio."""

from dataclasses import dataclass

import numpy as np

from nsinfo.base.types import Array
from nsinfo.formulas.marginals.local_density import log_density
from nsinfo.statistics.parameters.column import Column
from nsinfo.statistics.parameters.measure import Ordered
from nsinfo.statistics.parameters.reference import Reference

_POINTS = 160
_PRIOR_POINTS = 120
_TAIL = 5e-4
_MAX_BARS = 2000
_FLOOR = -30.0


@dataclass(frozen=True, eq=False)
class Curve:
    """Smooth densities for drawing. The quoted D_KL does not come from them.

    Attributes
    ----------
    x
        A rising, uneven grid that spans and resolves the posterior.
    posterior, prior
        Densities per unit of the parameter at `x`; probabilities if `discrete`.
    information
        The Shannon information ln(posterior / prior) at `x`, in nats.
    prior_x, prior_density
        A coarse curve of the whole prior.
    prior_range
        The ends of the prior; where it has a long tail, of all but 0.1% of it.
    discrete
        Whether `x` holds the values of a discrete parameter, to be drawn as bars.
    logarithmic
        Whether the prior is better seen on a logarithmic axis.

    Without a prior, everything but `x` and `posterior` is None.
    """

    x: Array
    posterior: Array
    prior: Array | None = None
    information: Array | None = None
    prior_x: Array | None = None
    prior_density: Array | None = None
    prior_range: tuple[float, float] | None = None
    discrete: bool = False
    logarithmic: bool = False


def curve_of(column: Column, ordered: Ordered, reference: Reference | None) -> Curve:
    """Return the curves of a column that varies."""
    if column.levels is not None and column.levels.size <= _MAX_BARS:
        return _bars(column, column.levels, reference)
    x = _grid(ordered)
    if reference is None:
        bounds = (ordered.x[0], ordered.x[-1])
        return Curve(x, np.exp(log_density(x, ordered.x, ordered.weights, bounds, ordered.n_eff)))
    u, upper = ordered.positions(reference)
    at = reference.position(x, upper)
    bounds = (-1.0, 0.0) if upper else (0.0, 1.0)
    information = np.maximum(log_density(at, u, ordered.weights, bounds, ordered.n_eff), _FLOOR)
    slopes = np.maximum(np.diff(at) / np.diff(x), 0)
    prior = np.interp(x, (x[1:] + x[:-1]) / 2, slopes / slopes.max(initial=1e-300)) * slopes.max()

    low, high = _prior_range(reference, x)
    logarithmic = is_logarithmic(reference)
    edges = (np.geomspace if logarithmic else np.linspace)(low, high, _PRIOR_POINTS + 1)
    coarse = np.diff(reference.below(edges)) / np.diff(edges)
    return Curve(
        x,
        np.exp(information) * prior,
        prior,
        information,
        np.concatenate([[low], (edges[1:] + edges[:-1]) / 2, [high]]),
        np.concatenate([coarse[:1], coarse, coarse[-1:]]),
        (low, high),
        logarithmic=logarithmic,
    )


def is_logarithmic(reference: Reference) -> bool:
    """Say whether a prior is positive, wide and more even in the logarithm than as it is."""
    low, middle, high = reference.quantile(np.array([0.001, 0.5, 0.999]))
    if not 0 < 10 * low < high:
        return False
    return bool(
        abs(np.log(middle / low) / np.log(high / low) - 0.5)
        < abs((middle - low) / (high - low) - 0.5)
    )


def _grid(ordered: Ordered) -> Array:
    levels = _TAIL + (1 - 2 * _TAIL) * np.sin(np.linspace(0, np.pi / 2, _POINTS)) ** 2
    # Fewer quantiles than points, so that the spacing is even enough to differentiate on.
    knots = ordered.quantile(np.append(levels[::4], levels[-1]))
    knots = np.unique(knots)
    gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
    pieces = [knots]
    for left, right, before, after in zip(knots, knots[1:], gaps, gaps[2:], strict=False):
        pieces.append(np.linspace(left, right, 6)[1:-1])
        # Into a long gap between peaks, follow each peak's tail down in widening steps.
        for end, step, sign in ((left, before, 1), (right, after, -1)):
            steps = step / 4 * 1.5 ** np.arange(14)
            pieces.append(end + sign * steps[steps < (right - left) / 6])
    span = knots[-1] - knots[0]
    for end, outermost, gap in (
        (knots[0], ordered.x[0], gaps[1]),
        (knots[-1], ordered.x[-1], gaps[-2]),
    ):
        reach = np.clip(outermost - end, -max(3 * gap, 0), max(3 * gap, 0))
        pieces.append(
            end + reach * np.linspace(0, 1, 7)[1:] if abs(reach) > 1e-9 * span else knots[:1]
        )
    return np.unique(np.concatenate(pieces))


def _prior_range(reference: Reference, x: Array) -> tuple[float, float]:
    low, inner_low, inner_high, high = reference.quantile(np.array([0, _TAIL, 1 - _TAIL, 1]))
    reach = 0.1 * (inner_high - inner_low)
    low = low if low > inner_low - reach else inner_low
    high = high if high < inner_high + reach else inner_high
    if is_logarithmic(reference) and low < inner_low / 10:
        low = inner_low
    return float(min(low, x[0])), float(max(high, x[-1]))


def _bars(column: Column, levels: Array, reference: Reference | None) -> Curve:
    starts, left, right = column.intervals()
    posterior = np.add.reduceat(column.weights[column.order], starts)
    if reference is None:
        return Curve(levels, posterior, discrete=True)
    prior = np.maximum(reference.below(right) - reference.below(left), 1e-300)
    information = np.log(np.maximum(posterior / prior, np.exp(_FLOOR)))
    ends = (float(levels[0]), float(levels[-1]))
    return Curve(levels, posterior, prior, information, levels, prior, ends, discrete=True)
