"""Entropy and its relatives, of probabilities, counts or scipy distributions."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from nsinfo.base.errors import InputError
from nsinfo.base.types import Array
from nsinfo.base.units import Units, nats_per
from nsinfo.divergence import distributions
from nsinfo.divergence.inputs import finite
from nsinfo.run.record import Run


def entropy(p: Any, *, units: Units = "nats") -> float:
    r"""Return :math:`H(p) = -\sum p \ln p`, with 0 ln 0 = 0.

    Parameters
    ----------
    p
        Probabilities or counts of any shape, which are normalised as a whole; a mapping from
        outcomes to those; or a frozen scipy distribution. Counts get no correction for being few.

    Examples
    --------
    >>> entropy([2, 1, 1, 0], units="bits")
    1.5
    """
    if distributions.is_distribution(p):
        return distributions.entropy(p) / nats_per(units)
    return float(special.entr(_probabilities(p, "p")).sum()) / nats_per(units)


def kl(p: Any, q: Any, *, units: Units = "nats") -> float:
    r"""Return :math:`KL(p\|q) = \sum p \ln(p/q)`; infinity if p has mass where q has none.

    Parameters
    ----------
    p, q
        Probabilities or counts of one shape, each normalised as a whole. Mappings and pandas
        objects are matched by label. Or two frozen scipy distributions: both discrete, both
        continuous, or both multivariate normal.

    Examples
    --------
    >>> kl([1, 0], [1, 1], units="bits"), kl([1, 1], [1, 0])
    (1.0, inf)
    >>> from scipy.stats import norm, uniform
    >>> round(kl(uniform(-1, 2), norm()), 4)
    0.3925
    """
    if distributions.is_distribution(p) or distributions.is_distribution(q):
        return distributions.kl(p, q) / nats_per(units)
    return max(float(special.rel_entr(*_matched(p, q)).sum()), 0.0) / nats_per(units)


def cross_entropy(p: Any, q: Any, *, units: Units = "nats") -> float:
    r"""Return :math:`H(p, q) = -\sum p \ln q = H(p) + KL(p\|q)`, for input as in `kl`.

    Examples
    --------
    >>> cross_entropy([1, 1, 0], [1, 1, 2], units="bits")
    2.0
    """
    if distributions.is_distribution(p) or distributions.is_distribution(q):
        return kl(p, q, units=units) + entropy(p, units=units)
    return abs(float(special.xlogy(*_matched(p, q)).sum())) / nats_per(units)


def mutual_information(joint: ArrayLike, *, units: Units = "nats") -> float:
    r"""Return :math:`\sum p(x, y) \ln[p(x, y) / p(x) p(y)]` for a table of x against y.

    The table holds probabilities or counts. N counts of independent variables give about
    (rows − 1)(columns − 1) / 2N nats by chance, which is not subtracted.

    Examples
    --------
    >>> mutual_information([[5, 0], [0, 5]], units="bits")
    1.0
    """
    table = _probabilities(joint, "joint")
    if table.ndim != 2:
        raise InputError(f"joint has shape {table.shape}; give a table of x (rows) against y")
    entropies = [special.entr(part).sum() for part in (table.sum(0), table.sum(1), table)]
    return max(float(entropies[0] + entropies[1] - entropies[2]), 0.0) / nats_per(units)


def _matched(p: Any, q: Any) -> tuple[Array, Array]:
    # Two tallies list their outcomes in different orders, and leave out those never seen.
    if hasattr(p, "align") and type(p) is type(q):
        _probabilities(p, "p"), _probabilities(q, "q")
        p, q = (part.fillna(0) for part in p.align(q))
    elif isinstance(p, Mapping) and isinstance(q, Mapping):
        p, q = ([tally.get(key, 0) for key in {**p, **q}] for tally in (p, q))
    elif isinstance(p, Mapping) or isinstance(q, Mapping):
        raise InputError("only one of p and q names its outcomes; give two mappings or two arrays")
    first, second = _probabilities(p, "p"), _probabilities(q, "q")
    if first.shape != second.shape:
        raise InputError(
            f"p has shape {first.shape} and q has {second.shape}; give both over the same "
            "outcomes, with zeros for those that do not occur"
        )
    return first, second


def _probabilities(values: Any, what: str) -> Array:
    if isinstance(values, Run | str | os.PathLike):
        raise InputError(f"{what} is not probabilities; for runs, use nsinfo.divergence.between")
    array = finite(list(values.values()) if isinstance(values, Mapping) else values, what)
    if not array.ndim:
        raise InputError(f"{what} is one number; give one for each outcome, as in [p, 1 - p]")
    if array.min() < 0 or array.max() == 0:
        problem = "has negative entries" if array.min() < 0 else "is zero everywhere"
        raise InputError(f"{what} {problem}; give probabilities or counts, not their logarithms")
    array /= array.max()
    return np.asarray(array / array.sum())
