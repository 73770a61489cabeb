"""A likelihood rebuilt near its peak as a quadratic, to see what it would lose elsewhere."""

from typing import NamedTuple

import numpy as np

from nsinfo.base.types import Array
from nsinfo.formulas.densities.difference import Cloud, shared_directions


class Loss(NamedTuple):
    """How much lower ln L is on other points, its noise, and the rms residual of the fit."""

    value: float
    noise: float
    residual: float


def n_terms(n_columns: int) -> int:
    """Return the number of coefficients of a quadratic."""
    return (n_columns + 1) * (n_columns + 2) // 2


def loss_of_fit(own: Cloud, logL: Array, other: Cloud) -> Loss:
    """Return the mean of `logL` on its `own` points, less that of a quadratic fit on `other`."""
    mean, axes = own.mean, shared_directions(own.covariance, None)
    first, second = np.triu_indices(axes.shape[1] + 1)

    def terms(points: Array) -> Array:
        z = np.column_stack([np.ones(len(points)), (points - mean) @ axes])
        return np.asarray(z[:, first] * z[:, second])

    design, root, logL = terms(own.points), np.sqrt(own.weights), logL - own.weights @ logL
    coefficients = np.linalg.lstsq(design * root[:, None], logL * root, rcond=1e-6)[0]
    there = terms(other.points) @ coefficients
    loss = -float(other.weights @ there)
    noise = np.linalg.norm(np.append(own.weights * logL, other.weights * (there + loss)))
    return Loss(loss, float(noise), float(np.linalg.norm(root * (design @ coefficients - logL))))
