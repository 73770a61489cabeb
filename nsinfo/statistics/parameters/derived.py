"""Which columns are functions of the others, and so must not be counted again."""

from collections.abc import Sequence

import numpy as np

from nsinfo.base.types import Array
from nsinfo.formulas.copula import representative_rows, standardised
from nsinfo.formulas.functions_of import unexplained
from nsinfo.statistics.parameters.choice import Priors

_ROWS = 1000
# Scatter about a smooth function, over the column's own spread, below which it is that function.
_WITH_PRIOR = 0.01
_WITHOUT_PRIOR = 1e-3
_WIDE = 10


def find_derived(priors: Priors) -> set[str]:
    """Return the derived columns, where the source does not say which they are.

    Samplers write their own parameters first, so of two that could be, the later one is.
    """
    names, cube = list(priors.columns), priors.run.parameters.cube_values
    if cube is not None and cube.shape[1] >= len(names):
        return set()
    leading = {axis: name for name, (axis, _) in reversed(priors.axes.items())}
    if cube is not None and len(leading) == cube.shape[1]:
        return set(names) - set(leading.values())
    stated = priors.run.parameters.priors.keys() | priors.given.stated.keys()
    return redundant(priors, sorted(names, key=lambda name: name not in stated))


def redundant(priors: Priors, names: Sequence[str]) -> set[str]:
    """Return those of the parameters that are functions of the ones before them."""
    if not names:
        return set()
    rows, _ = representative_rows(priors.columns[names[0]].weights, _ROWS)
    posterior = {name: _plain(np.nan_to_num(priors.columns[name].raw[rows])) for name in names}
    kept: list[str] = []
    for name in names:
        if not (kept and _is_function(priors, name, kept, posterior)):
            kept.append(name)
    return set(names) - set(kept)


def _plain(values: Array) -> Array:
    return standardised(values, np.full(values.shape[-1], 1 / values.shape[-1]))


def _is_function(priors: Priors, name: str, inputs: list[str], posterior: dict[str, Array]) -> bool:
    if priors.leaders[name].keys() & set(inputs):
        return True
    links, limit = priors.links_of(name), _WITHOUT_PRIOR
    if links and name in links.names and set(inputs) <= set(links.names):
        # A tight degeneracy looks like a function in the posterior, but not in the prior.
        if not set(links.partners(name)) & set(inputs):
            return False
        prior = links.raw([name, *inputs])
        scatter = _least_scatter(prior[:, :: max(prior.shape[1] // _ROWS, 1)])
        if not _WITHOUT_PRIOR < scatter < 0.15:
            return scatter <= _WITHOUT_PRIOR
        limit = _WITH_PRIOR
    elif {name, *inputs} <= priors.run.parameters.priors.keys():
        return False
    if not posterior[name].any():
        return False
    return unexplained(posterior[name], np.array([posterior[other] for other in inputs])) < limit


def _least_scatter(table: Array) -> float:
    """Return what the other rows leave of the first, also with wide ones as logarithms."""
    wide = (table.min(axis=1) > 0) & (table.max(axis=1) > _WIDE * table.min(axis=1))
    logs = table.copy()
    logs[wide] = np.log(table[wide])
    options = [_plain(values) for values in (table, logs)[: 1 + int(wide.any())]]
    return min(unexplained(values[0], values[1:]) for values in options)
