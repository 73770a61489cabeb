"""How far the difference between two posteriors lies from zero."""

from typing import NamedTuple

import numpy as np

from nsinfo.base.types import Array
from nsinfo.formulas.moments import effective_size

# A direction that either posterior leaves free has at least the prior's variance.
_CONSTRAINED_BY_BOTH = 0.6
_REACH = 5.5
_CELLS = {1: 256, 2: 72, 3: 32}
_SMOOTHING = {1: 0.12, 2: 0.2, 3: 0.3}


class Cloud(NamedTuple):
    """Points, rows × dimensions, with weights that add up to 1."""

    points: Array
    weights: Array

    @property
    def mean(self) -> Array:
        """The weighted mean."""
        return self.weights @ self.points

    @property
    def covariance(self) -> Array:
        """The weighted covariance."""
        centred = self.points - self.mean
        return (centred.T * self.weights) @ centred


def shared_directions(summed: Array, prior: Array | None) -> Array:
    """Return, as columns, the directions that both posteriors constrain, of unit variance.

    `summed` is the sum of their covariances. Without the `prior` covariance every direction counts.
    """
    scale = np.sqrt(np.diag(summed))
    variances, axes = np.linalg.eigh(summed / np.outer(scale, scale))
    independent = variances > 1e-10
    whitening = axes[:, independent] / np.sqrt(variances[independent]) / scale[:, None]
    if prior is None:
        return np.asarray(whitening)
    gains, axes = np.linalg.eigh(whitening.T @ prior @ whitening)
    return np.asarray(whitening @ axes[:, gains > 1 / _CONSTRAINED_BY_BOTH])


def gaussian_chi2(a: Cloud, b: Cloud) -> float:
    """Return Δᵀ (C_a + C_b)⁻¹ Δ for the difference Δ of the means."""
    gap = a.mean - b.mean
    return float(gap @ np.linalg.solve(a.covariance + b.covariance, gap))


def mass_beyond_zero(a: Cloud, b: Cloud) -> tuple[float, tuple[float, float]]:
    """Return the mass of a − b at lower density than zero has, and the samples that this rests on.

    This is the shift of Raveri & Doux (arXiv:2105.03324), for one to three dimensions in which
    the summed covariance is the identity. Every pair of samples counts, through a convolution on a
    grid. The second item is the effective number of each cloud's samples where the two overlap.
    """
    from scipy import ndimage, signal

    ndim = a.points.shape[1]
    cells, width = _CELLS[ndim], _SMOOTHING[ndim]
    step = 2 * _REACH / cells
    # Drawn in towards their means, so that binning and smoothing leave the variance as it was.
    shrink = np.sqrt(1 - width**2 - step**2 / 6)
    places = [((c.points - c.mean) * shrink + _REACH) / step for c in (a, b)]
    grids = [_binned(place, c.weights, cells) for place, c in zip(places, (a, b), strict=True)]
    offset = (a.mean - b.mean) / step

    def smoothed(grid: Array) -> Array:
        return np.asarray(ndimage.gaussian_filter(grid, width / step, mode="constant", truncate=5))

    def at(grid: Array, where: Array) -> Array:
        return np.asarray(ndimage.map_coordinates(grid, where.T, order=1, cval=0.0))

    density = smoothed(signal.fftconvolve(grids[0], np.flip(grids[1])))
    log_density = np.log(np.maximum(density, 1e-16 * density.max()))
    zero = cells - 1 - offset
    if ((zero < 0) | (zero > 2 * cells - 2)).any():
        return 0.0, (0.0, 0.0)
    level = at(log_density, zero[None])[0]
    # Cells that the contour through zero crosses count in part.
    slope = np.sqrt(sum(np.gradient(log_density, axis=axis) ** 2 for axis in range(ndim)))
    below = np.clip(0.5 + (level - log_density) / np.maximum(slope, 1e-9), 0, 1)
    off_grid = max(1 - float(grids[0].sum() * grids[1].sum()), 0.0)
    overlaps = (
        a.weights * at(smoothed(grids[1]), places[0] - 0.5 + offset),
        b.weights * at(smoothed(grids[0]), places[1] - 0.5 - offset),
    )
    in_a, in_b = (effective_size(x / x.max()) if x.any() else 0.0 for x in overlaps)
    return min(float((np.maximum(density, 0) * below).sum()) + off_grid, 1.0), (in_a, in_b)


def _binned(places: Array, weights: Array, cells: int) -> Array:
    inside = ((places >= 0) & (places < cells)).all(axis=1)
    shape = (cells,) * places.shape[1]
    flat = np.ravel_multi_index(tuple(places[inside].astype(np.intp).T), shape)
    return np.bincount(flat, weights[inside], cells ** len(shape)).astype(float).reshape(shape)
