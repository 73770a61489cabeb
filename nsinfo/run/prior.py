"""A parameter's prior as the sampler's files declare it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nsinfo.base.errors import InputError
from nsinfo.base.types import Array, BoolArray


@dataclass(frozen=True)
class Prior:
    """A continuous `scipy.stats` family, truncated to ``low``..``high`` and normalised.

    It is plain data, so that reading a file costs no import of scipy.

    >>> Prior.uniform(1, 5).cdf(np.array([0.0, 2.0])).tolist()
    [0.0, 0.25]
    """

    family: str
    arguments: Mapping[str, float] = field(default_factory=dict)
    low: float = -math.inf
    high: float = math.inf
    periodic: bool = False
    custom: Any = None  # a user's own distribution, which no family's name describes

    @classmethod
    def of(cls, spec: Any) -> "Prior":
        """Return the prior that a user means by bounds or a frozen scipy distribution."""
        if isinstance(spec, Prior):
            return spec
        if all(hasattr(spec, method) for method in ("cdf", "ppf", "logpdf", "support")):
            return cls._of_scipy(spec)
        try:
            low, high = map(float, spec)
        except (TypeError, ValueError) as error:
            raise InputError(
                "a prior is a pair of bounds (low, high) or a continuous, frozen scipy "
                f"distribution such as scipy.stats.norm(0, 1), not a {type(spec).__name__}"
            ) from error
        return cls.uniform(low, high)

    @classmethod
    def _of_scipy(cls, frozen: Any) -> "Prior":
        import scipy.stats

        if isinstance(frozen, scipy.stats.rv_continuous) and not isinstance(
            frozen, scipy.stats.rv_histogram
        ):
            raise InputError("a prior's distribution must be frozen: write norm(0, 1), not norm")
        if np.ndim(frozen.support()[0]) or np.isnan(frozen.support()).any():
            raise InputError("a prior's distribution needs valid arguments, one number for each")
        family = getattr(frozen, "dist", None)
        if family is None or type(vars(scipy.stats).get(family.name)) is not type(family):
            return cls("custom", custom=frozen)
        if family.name == "uniform":
            return cls.uniform(*map(float, frozen.support()))
        keywords = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
        return cls(family.name, dict(zip(keywords, frozen.args, strict=False)) | frozen.kwds)

    @classmethod
    def uniform(cls, low: float, high: float, *, periodic: bool = False) -> "Prior":
        """Return the uniform prior between two finite bounds."""
        if not (math.isfinite(low) and math.isfinite(high) and low < high):
            raise InputError(f"a uniform prior needs finite bounds in order, not ({low}, {high})")
        return cls("uniform", {"loc": low, "scale": high - low}, low, high, periodic)

    def support(self) -> tuple[float, float]:
        """Return the bounds outside which the density is zero."""
        if self.family == "uniform" and math.isfinite(self.high - self.low):
            return self.low, self.high
        low, high = self._untruncated().support()
        return max(float(low), self.low), min(float(high), self.high)

    def cdf(self, x: Array) -> Array:
        """Return the prior mass below `x`."""
        full, below, mass = self._truncation()
        return np.asarray(np.clip((full.cdf(x) - below) / mass, 0, 1))

    def sf(self, x: Array) -> Array:
        """Return the prior mass above `x`, which stays precise far into the upper tail."""
        full, _, mass = self._truncation()
        above = full.sf if hasattr(full, "sf") else full.ccdf
        return np.asarray(np.clip((above(x) - above(self.high)) / mass, 0, 1))

    def ppf(self, q: Array) -> Array:
        """Return the quantiles `q`."""
        full, below, mass = self._truncation()
        return np.asarray(full.ppf(below + q * mass))

    def logpdf(self, x: Array) -> Array:
        """Return the log density at `x`."""
        full, _, mass = self._truncation()
        inside = (x >= self.low) & (x <= self.high)
        return np.where(inside, full.logpdf(x) - math.log(mass), -np.inf)

    def _truncation(self) -> tuple[Any, float, float]:
        full = self._untruncated()
        below, up_to = full.cdf([self.low, self.high])
        if not up_to > below:
            raise InputError(f"the prior {self} has no mass between its bounds; check them")
        return full, float(below), float(up_to - below)

    def _untruncated(self) -> Any:
        import scipy.stats

        if self.custom is not None:
            return self.custom
        family = vars(scipy.stats).get(self.family)
        if not isinstance(family, scipy.stats.rv_continuous):
            raise InputError(f"{self.family!r} is not a continuous distribution of scipy.stats")
        return family(**self.arguments)

    def __str__(self) -> str:
        if self.family == "uniform":
            return "uniform on [{:.6g}, {:.6g}]".format(*self.support())
        if self.custom is not None:
            return "a distribution of your own"
        arguments = ", ".join(f"{name}={value:.6g}" for name, value in self.arguments.items())
        bounded = math.isfinite(self.low) or math.isfinite(self.high)
        bounds = f" on [{self.low:.6g}, {self.high:.6g}]" if bounded else ""
        return f"{self.family}({arguments}){bounds}"


def outside(values: Array, support: tuple[float, float], rounding: float = 1e-6) -> BoolArray:
    """Mark the values beyond a prior's ends. Text files round one on the edge to just outside."""
    low, high = support
    return (values < low - rounding * abs(low)) | (values > high + rounding * abs(high))
