"""Checks on the numbers that the closed forms are given."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsinfo.base.errors import InputError
from nsinfo.base.types import Array
from nsinfo.run.parameters import as_floats

# A matrix printed to six digits, or inverted numerically, is symmetric only so far.
ROUNDING = 1e-5


def finite(values: ArrayLike, what: str) -> Array:
    """Return at least one finite number, as an array."""
    array = as_floats(values, what)
    if not array.size or not np.isfinite(array).all():
        raise InputError(f"{what} is empty or holds NaN or infinity; give finite numbers")
    return array


def vector(values: ArrayLike, what: str, size: int | None = None) -> Array:
    """Return one finite number for each of `size` parameters."""
    array = np.atleast_1d(finite(values, what))
    if array.shape != (size or array.size,):
        count = f"each of the {size} parameters" if size else "each parameter"
        raise InputError(f"{what} has shape {array.shape}; give one number for {count}")
    return array


def labels_of(*values: Any) -> list[str] | None:
    """Return the names on the first pandas object that has any."""
    for value in values:
        if hasattr(value, "reindex") and all(isinstance(name, str) for name in value.keys()):  # noqa: SIM118
            return list(value.keys())
    return None


def in_order(values: Any, names: Sequence[str] | None, what: str) -> Any:
    """Return a mapping or a labelled pandas object in the order of `names`; else as it is."""
    if names is None or not (isinstance(values, Mapping) or labels_of(values)):
        return values
    if odd := set(values.keys()) ^ set(names):
        raise InputError(
            f"{what} must name exactly {', '.join(map(str, names))}; check {min(map(str, odd))!r}"
        )
    if isinstance(values, Mapping):
        return {name: values[name] for name in names}
    if values.ndim == 2 and set(values.index) != set(names):
        values = values.set_axis(values.columns)
    return values.loc[(list(names),) * values.ndim]


def standardised(values: ArrayLike, what: str, size: int) -> tuple[Array, Array]:
    """Return a symmetric matrix scaled to a unit diagonal, and the scales; a vector is a diagonal.

    Parameters may differ in size by many decades, so only the scaled matrix can be judged.
    """
    matrix = finite(values, what)
    shape = matrix.shape
    matrix = np.diag(np.atleast_1d(matrix)) if matrix.ndim < 2 else matrix
    if matrix.shape != (size, size):
        raise InputError(
            f"{what} has shape {shape}, but there are {size} parameters; give a {size} × {size} "
            "matrix, or its diagonal"
        )
    scale = np.sqrt(np.abs(np.diag(matrix)))
    scale[scale == 0] = 1.0
    matrix = matrix / scale / scale[:, None]
    if np.abs(matrix - matrix.T).max() > ROUNDING:
        raise InputError(f"{what} is not symmetric; give the whole matrix, not a triangle or root")
    return (matrix + matrix.T) / 2, scale


def covariance_root(values: ArrayLike, what: str, size: int) -> Array:
    """Return the Cholesky factor of a covariance."""
    matrix, scale = standardised(values, what, size)
    if (lowest := np.linalg.eigvalsh(matrix)[0]) <= 4 * size * np.finfo(float).eps:
        raise InputError(
            f"{what} is not positive definite (scaled, its lowest eigenvalue is {lowest:.2g}); "
            "leave out fixed and derived parameters, and give it to full precision"
        )
    return np.asarray(np.linalg.cholesky(matrix) * scale[:, None])
