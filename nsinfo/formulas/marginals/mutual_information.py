"""The mutual information of two weighted columns.

A smooth regression of one on the other takes out a degeneracy however thin it is. What is left is
counted on a quadtree, as fine as the samples allow. Structure finer than that is missed, so every
way of doing it gives a lower bound, and the way that finds most is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import ndtr

from nsinfo.base.types import Array, IntArray
from nsinfo.formulas.noise.row_noise import RowNoise

_DEPTH = 7
_SIDE = 2**_DEPTH
_SPLIT_AT = 24
TRIAL_ROWS = 3000
_STRIPS = 8
_FAR = 4.0
_ACROSS = 100
_LEANING = 0.15
# What a less plain way must gain, in units of 1/n, before it is believed.
_MARGIN = 25


class Dependence(NamedTuple):
    """An estimate, the log density ratio at each row, and the variance that noise gives that."""

    value: float
    local: Array
    noise: float
    # What the finest level of the tree added: large if there is more to find.
    last_gain: float


@dataclass(frozen=True, eq=False)
class View:
    """One column in one coordinate: its standardised values and its log density at each row."""

    values: Array
    log_density: Array
    # The mean of the true log density, less that of `log_density`.
    correction: float
    ranks: Array
    trial: IntArray
    n_eff: float

    @cached_property
    def strips(self) -> IntArray:
        """Each row's column of the quadtree."""
        return np.asarray(np.minimum(self.ranks * _SIDE, _SIDE - 1), dtype=np.intp)

    @cached_property
    def knots(self) -> Array:
        """The knots of a cubic spline, at quantiles."""
        order = np.argsort(self.values[self.trial])
        count = int(np.clip(self.n_eff**0.33, 2, 16))
        levels = np.sin(np.linspace(0, np.pi / 2, count + 1)[1:-1]) ** 2
        inner = np.interp(levels, self.ranks[self.trial][order], self.values[self.trial][order])
        ends = np.repeat([self.values.min(), self.values.max() + 1e-9], 4)
        return np.sort(np.append(ends, np.unique(inner)))

    @cached_property
    def design(self) -> Array:
        """The spline basis at the trial rows."""
        return np.asarray(BSpline.design_matrix(self.values[self.trial], self.knots, 3).toarray())


def mutual_information(
    first: tuple[View, View],
    second: tuple[View, View],
    noise: RowNoise,
    trial_weights: Array,
    others: Sequence[Dependence] = (),
) -> Dependence:
    """Return the mutual information of two columns, each as normal scores and as it is.

    `others` are ways that the caller knows of, to be chosen from as well.
    """
    a, b, n_eff = first[0], second[0], min(first[0].n_eff, second[0].n_eff)
    rho = float(noise.weights @ (a.values * b.values))
    # Along a ridge only a few ranks wide, ranks tie, and that would pass for structure.
    blurred = noise.weights @ np.square(a.values - np.sign(rho) * b.values) < (_ACROSS / n_eff) ** 2
    found = list(others)
    for views in list(zip(first, second, strict=True))[int(blurred) :]:
        trials = [(x, y, *_regress(x, y, trial_weights)) for x, y in (views, views[::-1])]
        x, y, coefficients, gain = max(trials, key=lambda trial: trial[3])
        beats_line = gain > -0.5 * np.log1p(-min(rho**2, 1 - 1e-16)) + _MARGIN / min(
            n_eff, TRIAL_ROWS
        )
        if blurred or beats_line or (abs(rho) > _LEANING and x is not a and x is not b):
            trend = BSpline(x.knots, coefficients, 3)(x.values)
            found.append(_conditional(x, y, trend, _STRIPS, noise))
    if blurred:
        return max(found, key=lambda way: way.value)
    if abs(rho) > _LEANING:
        found.append(_tree(a.strips * _SIDE + b.strips, noise, 2))
    line = _conditional(a, b, rho * a.values, 1, noise)
    return max([line, *found], key=lambda way: way.value - (way is not line) * _MARGIN / n_eff)


def under_model(
    x: View, y: View, below: Array, log_density: Array, noise: RowNoise, n_flat_axes: int = 1
) -> Dependence:
    """Return the mean of ln p(y | x) − ln p(y), from a rough model of p(y | x) at each row."""
    level = np.minimum(below * _SIDE, _SIDE - 1).astype(np.intp)
    rest = _tree(x.strips * _SIDE + level, noise, n_flat_axes)
    rough = log_density - y.log_density
    value = float(noise.weights @ rough) - y.correction + rest.value
    return rest._replace(value=value, local=rough + rest.local)


def _regress(x: View, y: View, weights: Array) -> tuple[Array, float]:
    """Return a spline of `y` on `x`, and the information that it shows with Gaussian residuals."""
    weighted, response = x.design.T * weights, y.values[y.trial]
    normal = weighted @ x.design
    coefficients = np.linalg.solve(normal + 1e-13 * np.eye(len(normal)), weighted @ response)
    strips = x.strips[x.trial] * _STRIPS // _SIDE
    variance = _strip_variance(response - x.design @ coefficients, strips, weights)
    entropy = weights @ np.log(2 * np.pi * np.e * variance) / 2
    gain = float(-entropy - weights @ y.log_density[y.trial] - y.correction)
    return np.asarray(coefficients, dtype=float), gain


def _strip_variance(residual: Array, strips: IntArray, weights: Array) -> Array:
    mass = np.maximum(np.bincount(strips, weights), 1e-300)
    return np.asarray(np.maximum(np.bincount(strips, weights * residual**2) / mass, 1e-30)[strips])


def _conditional(x: View, y: View, trend: Array, n_strips: int, noise: RowNoise) -> Dependence:
    """Take p(y | x) to be roughly a Gaussian about `trend`, of one width in each strip."""
    residual, weights = y.values - trend, noise.weights
    variance = (
        _strip_variance(residual, x.strips * n_strips // _SIDE, weights)
        if n_strips > 1
        else np.array(max(weights @ residual**2, 1e-30))
    )
    residual /= np.sqrt(variance)
    squares = residual**2
    # Far out the density falls as a power, so that a few stray rows cannot swamp the rest.
    far = squares > _FAR**2
    squares[far] = _FAR**2 + 4 * np.log(squares[far] / _FAR**2)
    log_density = -(squares + np.log(2 * np.pi * variance)) / 2
    return under_model(x, y, ndtr(residual), log_density, noise, 2 if n_strips == 1 else 1)


def _tree(cells: IntArray, noise: RowNoise, n_flat_axes: int) -> Dependence:
    """Return the divergence from a flat density, on cells that split while they hold enough."""
    weights = noise.weights
    pyramid = [np.array([np.bincount(cells, w, _SIDE**2) for w in (weights, weights**2)])]
    pyramid[0] = pyramid[0].reshape(2, _SIDE, _SIDE)
    while (finer := pyramid[-1]).shape[1] > 1:
        halved = finer[:, ::2] + finer[:, 1::2]
        pyramid.append(halved[:, :, ::2] + halved[:, :, 1::2])
    clumping = 1.0
    if noise.chained:
        clumping = noise.clumping((cells >> (_DEPTH + 3) << 4) + (cells % _SIDE >> 3))

    log_ratio, active = np.zeros((1, 1)), np.ones((1, 1), dtype=bool)
    bias, value, gains, n_cells = 0.0, 0.0, [0.0], 1
    for (mass, square), (children, _) in zip(pyramid[:0:-1], pyramid[-2::-1], strict=True):
        count = mass**2 / np.maximum(square * clumping, 1e-300)
        active &= count >= _SPLIT_AT
        # A degree of freedom for each filled child but one, with the correction of Williams (1976).
        occupied = (children > 0).reshape(len(mass), 2, -1, 2).sum(axis=(1, 3))
        freedom, count = occupied[active] - 1, count[active]
        excess = float((freedom * mass[active] / (2 * count) * (1 + 5 / 6 / count)).sum())
        n_cells += int(freedom.sum())
        active = _doubled(active)
        step = np.zeros(children.shape)
        filled = active & (children > 0)
        step[filled] = np.log(4 * children[filled] / _doubled(mass)[filled])
        log_ratio = _doubled(log_ratio) + step
        gain = float((children * step).sum()) - excess
        bias, value = bias + excess, value + gain
        if mass[active[::2, ::2]].sum() > 0.25:
            gains.append(gain)
    # Ranks are flat by construction, so their margins are free of noise.
    value += bias * n_flat_axes * (np.sqrt(n_cells) - 1) / max(n_cells - 1, 1)
    return Dependence(value, log_ratio.ravel()[cells], 2 * bias, gains[-1])


def _doubled(grid: Array) -> Array:
    return grid.repeat(2, axis=0).repeat(2, axis=1)
