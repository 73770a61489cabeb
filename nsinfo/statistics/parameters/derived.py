"""Which columns are functions of the others, and so must not be counted again."""

from collections.abc import Sequence

import numpy as np

from nsinfo.formulas.copula import representative_rows, standardised
from nsinfo.formulas.functions_of import unexplained
from nsinfo.statistics.parameters.study import Study

_ROWS = 1000
# Scatter about a smooth function, over the column's own spread, below which it is that function.
_WITH_PRIOR = 0.01
_WITHOUT_PRIOR = 1e-3


def find_derived(study: Study) -> set[str]:
    """Return the derived columns, where the source does not say which they are."""
    cube = study.run.parameters.cube_values
    # A sampler gives a value to each of its own parameters.
    holed = set(study.remarks.subjects.get("missing-values", ()))
    if cube is not None and cube.shape[1] >= len(study.columns):
        return holed

    def plainness(name: str) -> int:
        reference = study.priors.references.get(name)
        if reference is None or reference.leader:
            return 2
        return 0 if reference.settled else 1

    return holed | redundant(study, sorted(study.columns, key=plainness))


def redundant(study: Study, names: Sequence[str]) -> set[str]:
    """Return those of the parameters that are functions of the ones before them."""
    rows, _ = representative_rows(study.noise.weights, _ROWS)
    even = np.full(rows.size, 1 / rows.size)
    posterior = {
        name: standardised(np.nan_to_num(study.columns[name].raw[rows]), even) for name in names
    }
    kept: list[str] = []
    for name in names:
        if not (kept and _is_function(study, name, kept, posterior)):
            kept.append(name)
    return set(names) - set(kept)


def _is_function(
    study: Study, name: str, inputs: list[str], posterior: dict[str, np.ndarray]
) -> bool:
    if study.priors.leaders[name].keys() & set(inputs):
        return True
    links, limit = study.priors.links_of(name), _WITHOUT_PRIOR
    if links and name in links.names and set(inputs) <= set(links.names):
        # A tight degeneracy looks like a function in the posterior, but not in the prior.
        if not set(links.partners(name)) & set(inputs):
            return False
        prior = links.raw([name, *inputs])
        prior = prior[:, :: max(prior.shape[1] // _ROWS, 1)]
        prior = standardised(prior, np.full(prior.shape[1], 1 / prior.shape[1]))
        scatter = unexplained(prior[0], prior[1:])
        if not _WITHOUT_PRIOR < scatter < 0.15:
            return scatter <= _WITHOUT_PRIOR
        limit = _WITH_PRIOR
    elif {name, *inputs} <= study.run.parameters.priors.keys():
        return False
    if not posterior[name].any():
        return False
    return unexplained(posterior[name], np.array([posterior[other] for other in inputs])) < limit
