"""One parameter's divergence from its prior, with the parts of its error."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from nsinfo.base.types import Array, IntArray
from nsinfo.formulas.marginals import adaptive_bins
from nsinfo.formulas.noise.row_noise import RowNoise
from nsinfo.statistics.parameters.column import Column
from nsinfo.statistics.parameters.fitting import PriorColumn
from nsinfo.statistics.parameters.reference import N_ERRORS, Reference

MIN_SAMPLES = 50
_NEGLIGIBLE = 1e-10
_TRIAL_BINS = 16
# Below this many nats, the prior's samples are a better guide than a fit to them.
_WEAK = 0.06
_SPIKE_SAMPLES = 12
_SPIKE_HEIGHT = 8


@dataclass(frozen=True, eq=False)
class Binned:
    """A column against a reference.

    Attributes
    ----------
    values
        D_KL and d.
    local
        ln(posterior / prior) at each row.
    prior_errors
        Draws of what the prior's error does to D_KL and d; none if the prior is exact.
    """

    values: tuple[float, float]
    local: Array
    prior_errors: Array
    n_eff: float

    def noise(self, weights: Array) -> float:
        """Return the part of the variance of `local` that is noise."""
        return float(weights @ np.square(self.local - weights @ self.local)) - self.values[1] / 2

    def influences(self, weights: Array) -> tuple[Array, Array]:
        """Return the change in D_KL and in d per unit of mass added at each row."""
        centred = self.local - weights @ self.local
        return centred, 2 * centred * (centred + 2)


@dataclass(frozen=True, eq=False)
class Ordered:
    """The rows of a column that carry the posterior, in order of value."""

    rows: IntArray
    x: Array
    weights: Array
    clumping: float

    @classmethod
    def of(cls, column: Column, noise: RowNoise) -> "Ordered":
        """Pick the rows, and measure how far a chain's memory thins them out."""
        weights = noise.weights[column.order]
        kept = weights > _NEGLIGIBLE * weights.max()
        rows, weights = column.order[kept], weights[kept] / weights[kept].sum()
        clumping = 1.0
        if noise.chained:
            cells = np.zeros(column.raw.size, dtype=np.intp)
            cells[rows] = (np.cumsum(weights) - weights) * _TRIAL_BINS
            clumping = noise.clumping(cells)
        return cls(rows, column.values[rows], weights, clumping)

    @cached_property
    def ranks(self) -> Array:
        """The posterior mass below each row, with half of its own."""
        return np.cumsum(self.weights) - self.weights / 2

    @cached_property
    def n_eff(self) -> float:
        """The effective number of independent samples."""
        return float(1 / (self.weights @ self.weights) / self.clumping)

    def quantile(self, q: Array | float) -> Array:
        """Return the posterior's quantiles."""
        return np.asarray(np.interp(q, self.ranks, self.x))

    def by_row(self, values: Array, n_rows: int, elsewhere: float) -> Array:
        """Return `values`, which are in order of value, in the order of the rows."""
        out = np.full(n_rows, elsewhere)
        out[self.rows] = values
        return out

    def positions(self, reference: Reference) -> tuple[Array, bool]:
        """Return the rows' prior mass, and whether it is counted from the upper end."""
        upper = bool(reference.below(self.quantile(np.array([0.5])))[0] > 0.5)
        u = reference.position(self.x, upper)
        return u if (u[1:] >= u[:-1]).all() else np.maximum.accumulate(u), upper


def against_reference(ordered: Ordered, reference: Reference, noise: RowNoise) -> Binned:
    """Measure the posterior in the coordinate in which the prior is flat."""
    u, upper = ordered.positions(reference)
    binned, starts, mass = against_flat(u, (-1.0, 0.0) if upper else (0.0, 1.0), ordered, noise)
    if reference.errors is None:
        return binned
    middles = np.cumsum(mass) - mass / 2
    used = mass > 0
    shifts, mass = -reference.errors.at(ordered.quantile(middles[used])), mass[used]
    centred = binned.local[ordered.rows[starts[used]]]
    centred = centred - mass @ centred
    errors = np.array([mass @ shifts, 4 * (mass * centred) @ shifts])
    # To second order, an error in the prior can only add to each figure.
    scatter = float((mass @ np.square(shifts - errors[0])).mean())
    D_KL, d = binned.values
    return Binned((D_KL - scatter / 2, d - 2 * scatter), binned.local, errors, binned.n_eff)


def against_flat(
    u: Array, bounds: tuple[float, float], ordered: Ordered, noise: RowNoise
) -> tuple[Binned, IntArray, Array]:
    """Measure sorted `u` against unit density. Also return each bin's first row and its mass."""
    weights = ordered.weights
    squares = weights * weights
    u = np.clip(u, bounds[0], np.nextafter(bounds[1], -np.inf))
    edges = adaptive_bins.adaptive_edges(
        u, weights, squares * ordered.clumping, *bounds, ordered.n_eff
    )
    edges = adaptive_bins.halved(edges)
    starts = np.searchsorted(u, edges)
    bins = np.repeat(np.arange(edges.size - 1), np.diff(starts))
    cells = np.zeros(noise.weights.size, dtype=np.intp)
    cells[ordered.rows] = bins
    fine, filled = np.zeros((3, edges.size - 1)), np.diff(starts) > 0
    fine[:2, filled] = [np.add.reduceat(x, starts[:-1][filled]) for x in (weights, squares)]
    fine[2] = np.diff(edges)

    def information(sums: Array, cells: IntArray) -> adaptive_bins.Information:
        mass, variance, width = sums[0], sums[1] * noise.clumping(cells), sums[2]
        relative = variance / np.maximum(mass, 1e-150) ** 2
        return adaptive_bins.binned_information(mass, width, relative, variance.sum())

    coarse = information(fine[:, ::2] + fine[:, 1::2], cells >> 1)
    D_KL, d, log_ratio = adaptive_bins.extrapolated(coarse, information(fine, cells))
    return (
        Binned((D_KL, d), log_ratio[cells], np.zeros((2, 0)), ordered.n_eff),
        starts[:-1],
        fine[0],
    )


def against_samples(
    column: Column, ordered: Ordered, prior: PriorColumn, noise: RowNoise, rng: np.random.Generator
) -> Binned | None:
    """Compare the two sets of samples bin by bin, if the posterior is close to the prior.

    That needs no model of the prior, so a parameter that the data left alone gives zero whatever
    its prior's shape.
    """
    prior_x, prior_mass = (
        prior.values[prior.order],
        np.append(0, np.cumsum(prior.weights[prior.order])),
    )
    windows = ordered.quantile(np.arange(0, 1, min(_SPIKE_SAMPLES / prior.n_eff, 0.2) / 2))
    held = prior_mass[np.searchsorted(prior_x, windows)]
    if (held[2:] - held[:-2]).min() * _SPIKE_HEIGHT < _SPIKE_SAMPLES / max(prior.n_eff, 60):
        return None
    count = int(np.clip(np.sqrt(min(prior.n_eff, ordered.n_eff)) / 2, 4, 60))
    cuts = np.interp(np.arange(1, count) / count, prior_mass[1:], prior_x)
    rough = np.diff(np.interp(cuts, ordered.x, ordered.ranks), prepend=0, append=1)
    if xlogy(rough, rough * count).sum() > 2 * _WEAK + count / min(prior.n_eff, ordered.n_eff):
        return None
    cells, prior_cells = np.zeros(column.values.size, np.intp), np.searchsorted(cuts, prior.values)
    cells[column.order] = np.searchsorted(cuts, column.values[column.order])
    p, q = _sums(cells, noise.weights, count), _sums(prior_cells, prior.weights, count)
    if not q.all():
        return None
    p_variance = _sums(cells, noise.weights**2, count) * noise.clumping(cells)
    q_variance = _sums(prior_cells, prior.weights**2, count) * prior.noise.clumping(prior_cells)
    shared = np.zeros(count)
    if prior.samples.own:
        shared = _sums(prior_cells, prior.weights * noise.weights[prior.rows], count)
    safe = np.maximum(p, 1e-150)
    relative = p_variance / safe**2 + q_variance / q**2 - 2 * shared / (safe * q)
    common = float((p_variance + q_variance - 2 * shared).sum())
    found = adaptive_bins.binned_information(p, q, relative, common)
    if found.D_KL > _WEAK:
        return None
    ratio, centred = p / q, found.log_ratio - p @ found.log_ratio
    sketches = [prior.noise.sketch(-x[prior_cells]) for x in (ratio, 4 * ratio * centred)]
    errors = np.array(sketches) @ rng.standard_normal((sketches[0].size, N_ERRORS))
    return Binned((found.D_KL, found.d), found.log_ratio[cells], errors, ordered.n_eff)


def _sums(cells: IntArray, values: Array, count: int) -> Array:
    return np.asarray(np.bincount(cells, values, count), dtype=float)
