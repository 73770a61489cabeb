"""A run's rows as a density fit needs them: of order one, and in two independent halves."""

import numpy as np

from nsinfo.base.types import Array, BoolArray, IntArray
from nsinfo.formulas.densities.mixture import covariance
from nsinfo.formulas.moments import effective_size
from nsinfo.formulas.noise.sampling_noise import autocorrelation_time
from nsinfo.run.record import Run

_BATCHES = 24


def distinct_rows(run: Run, x: Array) -> tuple[IntArray, Array]:
    """Return the rows of `x` that have weight, in order, with their copies' weights added in.

    A copy on each side of a split would make a fit look better on held-out rows than it is.
    """
    rows = np.flatnonzero(run.weights > 1e-14)
    keys = np.column_stack([run.logL[rows], x[rows]])
    whole_rows = np.ascontiguousarray(keys).view(f"V{keys.shape[1] * keys.itemsize}").ravel()
    _, first, group = np.unique(whole_rows, return_index=True, return_inverse=True)
    weights = np.bincount(first[group], run.weights[rows], rows.size)
    return rows[weights > 0], weights[weights > 0] / weights.sum()


def second_half(run: Run, weights: Array) -> BoolArray:
    """Mark the later half of a chain, or else every other row, since those may be sorted."""
    if run.chain is None:
        return np.asarray(np.arange(weights.size) % 2 == 1)
    return np.asarray(np.cumsum(weights) - weights / 2 > 0.5)


def samples_needed(n_parameters: int) -> int:
    """Return the fewest independent samples to which a density is fitted."""
    return max(50, 10 * n_parameters)


def independent_samples(run: Run, x: Array, weights: Array) -> float:
    """Return the effective number of samples of the column of `x` that mixes most slowly."""
    if run.chain is None:
        return effective_size(weights)
    x = x - x[0]
    terms = (x - weights @ x) * weights[:, None]
    return effective_size(weights) / max(correlation_time(column) for column in terms.T)


def correlation_time(terms: Array) -> float:
    """Return the autocorrelation time of centred terms, even if walkers' rows are interleaved.

    Neighbouring rows of a flattened ensemble are unrelated, so only long batches show its memory.
    """
    time = autocorrelation_time(terms)
    if terms.size < 10 * _BATCHES or not terms.any():
        return time
    batches = np.add.reduceat(terms, np.arange(_BATCHES) * terms.size // _BATCHES)
    by_batches = float(batches @ batches / (terms @ terms))
    return by_batches if by_batches > 2 * time else time


def location_and_scale(x: Array, weights: Array) -> tuple[Array, Array]:
    """Return each column's mean and standard deviation; 1 stands in for a deviation of 0."""
    mean, spread = covariance(x - x[0], weights)
    scale = np.sqrt(np.diag(spread))
    return x[0] + mean, np.where(scale > 0, scale, 1.0)
