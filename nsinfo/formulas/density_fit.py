"""A density fitted to binned samples, averaged over models by their evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nsinfo.base.types import Array

_MAX_STEPS = 40
_CONVERGED = 0.01
_WORTH_KEEPING = 1e-3


class Model(NamedTuple):
    """A family in which ln(mass of a cell) = offset + basis @ θ + constant, with θ ~ N(0, 1)."""

    name: str
    odds: float
    offset: Array
    basis: Array

    @property
    def fixed(self) -> bool:
        """Whether θ can change the shape by no more than a few per cent."""
        return not self.basis.size or bool(np.abs(self.basis).max() < 0.05)


class Fit(NamedTuple):
    """A model at its best θ. `root` turns unit normals into the error of `log_mass`."""

    model: Model
    log_evidence: float
    log_mass: Array
    root: Array
    theta: Array


class Average(NamedTuple):
    """The log mass of each cell, draws of its error (cells × draws), and the likeliest fit."""

    log_mass: Array
    errors: Array
    best: Fit
    probability: float


def fit(model: Model, counts: Array, start: Array | None = None) -> Fit:
    """Fit by Newton's method, and find the evidence by Laplace's."""
    total, basis = counts.sum(), model.basis
    theta = np.zeros(basis.shape[1]) if start is None else start

    def evaluate(theta: Array) -> tuple[Array, float]:
        log_mass = model.offset + basis @ theta
        log_mass -= log_mass.max()
        log_mass -= np.log(np.exp(log_mass).sum())
        return log_mass, float(counts @ log_mass - theta @ theta / 2)

    log_mass, height = evaluate(theta)
    if not theta.size:
        return Fit(model, height + np.log(model.odds), log_mass, basis, theta)
    unit = np.eye(theta.size)
    for _ in range(_MAX_STEPS):
        mass = np.exp(log_mass)
        centred = basis - mass @ basis
        curvature = (centred.T * (total * mass)) @ centred + unit
        gradient = counts @ centred - theta
        step = np.linalg.solve(curvature, gradient)
        if gradient @ step < _CONVERGED:
            break
        while (trial := evaluate(theta + step))[1] < height and step @ step > 1e-16:
            step /= 2
        theta, (log_mass, height) = theta + step, trial
    lower = np.linalg.cholesky(curvature)
    log_evidence = height + np.log(model.odds) - np.log(np.diag(lower)).sum()
    return Fit(model, float(log_evidence), log_mass, centred @ np.linalg.inv(lower).T, theta)


def average(fits: Sequence[Fit], n_draws: int, rng: np.random.Generator) -> Average:
    """Average fits on common cells. The errors hold both their own and their disagreement."""
    evidence = np.array([found.log_evidence for found in fits])
    weights = np.exp(evidence - evidence.max())
    weights[weights < _WORTH_KEEPING] = 0
    weights /= weights.sum()
    kept = np.flatnonzero(weights)
    log_mass = sum(weights[i] * fits[i].log_mass for i in kept)
    chosen = np.searchsorted(np.cumsum(weights), (np.arange(n_draws) + 0.5) / n_draws)
    errors = []
    for i in kept:
        normals = rng.standard_normal((fits[i].theta.size, (chosen == i).sum()))
        errors.append((fits[i].log_mass - log_mass)[:, None] + fits[i].root @ normals)
    log_mass = log_mass - np.log(np.exp(log_mass).sum())
    return Average(log_mass, np.hstack(errors), fits[int(weights.argmax())], float(weights.max()))
