"""What the data taught about one parameter."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from nsinfo.base.estimate import Estimate
from nsinfo.base.table import Symbol
from nsinfo.base.types import Array
from nsinfo.base.units import Units, nats_per
from nsinfo.statistics.parameters.curve import Curve
from nsinfo.statistics.parameters.measure import Ordered
from nsinfo.statistics.parameters.reference import Function, PriorSource, Reference

Verdict: TypeAlias = Literal["constrained", "one-sided limit", "prior-dominated", "fixed"]

# A posterior that fills 90% of its prior.
_DOMINATED = 0.1
# One that fills 60%, and reaches both ends.
_DOMINATED_IF_OPEN = 0.5
# The height of a Gaussian at two standard deviations.
_OPEN = np.exp(-2)
_LEVEL = 0.95
_OUTERMOST = 8


class Limit(NamedTuple):
    """A one-sided 95% credible limit."""

    side: Literal["upper", "lower"]
    value: float

    def to_dict(self) -> dict[str, Any]:
        """Return the side and the value."""
        return self._asdict()


@dataclass(frozen=True, eq=False)
class Marginal:
    """What the data taught about one parameter, whatever the others may be.

    Attributes
    ----------
    label
        Its LaTeX, without dollars, if it has any.
    D_KL, d
        The posterior mean, and twice the variance, of ln(marginal posterior / marginal prior).
    share
        Its part of the run's total: D_KL plus its Shapley share of the information in
        correlations, under a Gaussian copula. None for a derived parameter.
    verdict, limit
        Whether it is constrained; for a ``"one-sided limit"``, that limit.
    prior_source, prior
        Where its prior came from, and that prior in words.
    n_eff
        The effective number of independent posterior samples of it.

    A figure that the input cannot give is None, and a finding of the whole result says why.
    """

    name: str
    label: str | None = None
    D_KL: Estimate | None = None
    d: Estimate | None = None
    share: Estimate | None = None
    verdict: Verdict | None = None
    limit: Limit | None = None
    prior_source: PriorSource | None = None
    prior: str | None = None
    derived: bool = False
    n_eff: float | None = None
    units: Units = "nats"
    make_curve: Callable[[], Curve] | None = field(default=None, repr=False)

    @property
    def symbol(self) -> Symbol:
        """Its name and label, for a table."""
        return Symbol(self.name, self.label)

    @property
    def compression(self) -> Estimate | None:
        """exp(D_KL): the factor by which the data narrowed its range."""
        return self.D_KL and (self.D_KL * nats_per(self.units)).map(np.exp)

    @cached_property
    def curve(self) -> Curve | None:
        """Its densities, computed on first use; None if it is fixed or has too few samples."""
        return self.make_curve() if self.make_curve else None

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the curve."""
        figures = ("D_KL", "d", "compression", "share", "verdict", "limit")
        about = ("prior_source", "prior", "derived", "label", "n_eff")
        return {key: getattr(self, key) for key in (*figures, *about)}


def judge(D_KL: Estimate, ordered: Ordered, reference: Reference) -> tuple[Verdict, Limit | None]:
    """Say whether the posterior falls away towards both ends of the prior, one, or neither."""
    if D_KL.value < max(_DOMINATED, min(2 * D_KL.error, _DOMINATED_IF_OPEN)):
        return "prior-dominated", None
    u = reference.below(ordered.quantile(np.linspace(0, 1, 9)))
    height = _OPEN / 8 / max(np.diff(u).min(), 1e-300)
    tail = float(np.clip(40 / ordered.n_eff, 0.02, 0.1))
    ends = ordered.quantile(np.array([tail, 1 - tail]))
    low_open, high_open = (
        tail > height * beyond(end)[0] and _reaches(x, weights, ordered.clumping, beyond, height)
        for x, weights, beyond, end in (
            (ordered.x, ordered.weights, reference.below, ends[:1]),
            (ordered.x[::-1], ordered.weights[::-1], reference.above, ends[1:]),
        )
    )
    if low_open != high_open and not reference.periodic:
        side: Literal["upper", "lower"] = "upper" if low_open else "lower"
        limit = ordered.quantile(_LEVEL if low_open else 1 - _LEVEL)
        return "one-sided limit", Limit(side, float(limit))
    weak = low_open and high_open and D_KL.value < _DOMINATED_IF_OPEN
    return "prior-dominated" if weak else "constrained", None


def _reaches(x: Array, weights: Array, clumping: float, beyond: Function, height: float) -> bool:
    """Say whether posterior / prior is still near `height` among the first samples of `x`.

    In the tail of a prior the posterior falls away first, and the likelihood only further out.
    """
    weights = weights[: 100 * _OUTERMOST]
    mass = np.cumsum(weights)
    enough = np.flatnonzero(mass**2 >= _OUTERMOST * clumping * np.cumsum(weights**2))
    return not enough.size or bool(mass[enough[0]] > 0.7 * height * beyond(x[enough[:1]])[0])
