"""Small runs for the tests of information per parameter."""

from functools import cache

import numpy as np

import nsinfo
from tests.parameters.shapes import SHAPES

# What a Gaussian of unit width gains under a prior 20 wide.
UNIT_IN_20 = np.log(20) - np.log(2 * np.pi * np.e) / 2


@cache
def sampled(shape, seed=0):
    return SHAPES[shape].sample(seed)


def nested(shape, seed=0, **extra):
    """Return a run of one of the shapes, with further columns as functions of x and y."""
    samples, logL, counts, _ = sampled(shape, seed)
    x, y, free = samples.T
    columns = {"x": x, "y": y, "free": free} | {name: f(x, y) for name, f in extra.items()}
    table = np.column_stack(np.broadcast_arrays(*columns.values()))
    return nsinfo.from_arrays(table, logL, nlive=counts, names=list(columns))


def posterior(chain=False, **columns):
    """Return posterior samples of equal weight."""
    table = np.column_stack(list(columns.values()))
    logL = np.random.default_rng(99).normal(size=len(table))
    weights = np.ones(len(table))
    return nsinfo.from_arrays(
        table, logL, weights=weights, chain=chain, burn_in=0, names=list(columns)
    )


def normals(n_columns, n_rows=4000, seed=0):
    return np.random.default_rng(seed).standard_normal((n_columns, n_rows))
