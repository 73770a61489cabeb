"""Which columns are functions of the others, and so must not be counted again."""

from collections.abc import Sequence

import numpy as np

from nsinfo.base.types import Array
from nsinfo.formulas.derived.functions_of import unexplained
from nsinfo.formulas.marginals.copula import representative_rows, standardised
from nsinfo.statistics.parameters.choice import Priors

_ROWS = 1000
# Scatter about a smooth function, over the column's own spread, below which it is that function.
_WITH_PRIOR = 0.01
_WITHOUT_PRIOR = 1e-3
_WIDE = 10
_SCREENED = 200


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
    suspects = _suspects(priors, names)
    kept: list[str] = []
    for name in names:
        if not (kept and _is_function(priors, name, kept, posterior, name in suspects)):
            kept.append(name)
    return set(names) - set(kept)


def _suspects(priors: Priors, names: Sequence[str]) -> set[str]:
    """Return those that depend on earlier ones in ways that a prior's correlations can miss.

    They are a sum of many, or a function of one that rises and falls (Chatterjee 2021).
    """
    if not (links := priors.links_of(names[0])):
        return set()
    if len(names := [name for name in names if name in links.names]) < 2:
        return set()
    rows, _ = representative_rows(links.weights, int(min(links.n_eff / 2, _SCREENED)))
    table = _plain(links.raw(names)[:, rows])
    ranks = np.argsort(np.argsort(table)) / rows.size
    found = np.zeros(len(names), dtype=bool)
    if rows.size > 2 * len(names):
        found = np.abs(np.diag(np.linalg.qr(table.T, mode="r"))) < 0.01 * np.sqrt(rows.size)
    for i, order in enumerate(np.argsort(table[:-1])):
        found[i + 1 :] |= np.abs(np.diff(ranks[i + 1 :, order])).mean(axis=1) < 0.15
    return {name for name, suspect in zip(names, found, strict=True) if suspect}


def _plain(values: Array) -> Array:
    return standardised(values, np.full(values.shape[-1], 1 / values.shape[-1]))


def _is_function(
    priors: Priors, name: str, inputs: list[str], posterior: dict[str, Array], suspect: bool
) -> bool:
    if priors.leaders[name].keys() & set(inputs):
        return True
    links, limit = priors.links_of(name), _WITHOUT_PRIOR
    if links and name in links.names and set(inputs) <= set(links.names):
        # A tight degeneracy looks like a function in the posterior, but not in the prior.
        if not (suspect or set(links.partners(name)) & set(inputs)):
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
    plain = _plain(table)
    scatter = unexplained(plain[0], plain[1:])
    if scatter <= _WITHOUT_PRIOR or not wide.any():
        return scatter
    plain[wide] = _plain(np.log(table[wide]))
    return min(scatter, unexplained(plain[0], plain[1:]))
