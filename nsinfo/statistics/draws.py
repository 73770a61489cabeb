"""The four totals of a run as correlated estimates, with the errors that suit its kind."""

from typing import NamedTuple

import numpy as np

from nsinfo.base.errors import InputError
from nsinfo.base.estimate import Estimate
from nsinfo.base.types import Array
from nsinfo.formulas.moments import influence, normalised
from nsinfo.formulas.nested.volume_draws import draw_shifts
from nsinfo.formulas.noise import sampling_noise
from nsinfo.run.record import Run

MAX_DRAWS = 10**7


class Totals(NamedTuple):
    """The totals of one run. Posterior samples give no logZ and no D_KL."""

    logZ: Estimate | None
    D_KL: Estimate | None
    logL_P: Estimate
    d: Estimate


def check_n_draws(n_draws: int) -> None:
    """Refuse a number of draws that gives no error, or that no error needs."""
    if not isinstance(n_draws, int | np.integer) or not 2 <= n_draws <= MAX_DRAWS:
        raise InputError(f"n_draws must be a whole number from 2 to {MAX_DRAWS}, not {n_draws!r}")


def totals(run: Run, n_draws: int, rng: np.random.Generator) -> Totals:
    """Return logZ, D_KL, logL_P and d from one set of draws."""
    check_n_draws(n_draws)
    m = run.moments
    log_mass, fit, d = _shifts(run, n_draws, rng).T
    logL_P = Estimate(m.peak + m.fit, m.peak + m.fit + fit)
    dimensionality = Estimate(m.d, np.maximum(m.d + d, 0))
    if run.kind == "posterior":
        return Totals(None, None, logL_P, dimensionality)
    # Kept apart from the peak, which may be 1e9 times larger; only rounding can make it negative.
    gain = m.fit - m.log_mass
    D_KL = Estimate(gain, gain + fit - log_mass).map(lambda x: np.maximum(x, 0))
    return Totals(logL_P - D_KL, D_KL, logL_P, dimensionality)


def effective_samples(run: Run) -> float:
    """Return the effective number of independent samples."""
    if run.chain is None:
        return run.n_eff
    return run.n_eff / sampling_noise.autocorrelation_time(run.weights * run.moments.deviations)


def _shifts(run: Run, n_draws: int, rng: np.random.Generator) -> Array:
    prior = normalised(run.log_prior_weights)[0] if run.self_normalised else None
    shifts = np.zeros((n_draws, 3))
    if run.nlive is not None:
        shifts += draw_shifts(run.nlive, run.moments, n_draws, rng, prior_weights=prior)
    if run.nlive is None or run.reweighted:
        shifts += sampling_noise.normal_draws(_row_covariance(run, prior), n_draws, rng)
    if run.log_start_error and run.forbidden == "zero":
        shifts[:, 0] += rng.normal(0, run.log_start_error, n_draws)
    return shifts


def _row_covariance(run: Run, prior: Array | None) -> Array:
    terms = influence(run.moments)
    if prior is not None:
        terms[:, 0] -= prior
    if run.kind == "nested":
        # A new likelihood varies along each contour, which the volume draws know nothing of.
        return sampling_noise.scatter_covariance(terms)
    if run.chain is None:
        return sampling_noise.independent_covariance(terms)
    terms[:, 0] = 0
    return sampling_noise.chain_covariance(terms)
