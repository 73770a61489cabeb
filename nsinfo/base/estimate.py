"""A number that keeps its error draws, so that whatever is made of it inherits correlations."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nsinfo.base.errors import InputError
from nsinfo.base.types import Array


@dataclass(frozen=True, eq=False)
class Estimate:
    """A statistic with its uncertainty.

    Arithmetic acts draw by draw, so it respects correlations:

    >>> a = Estimate(1.0, np.array([0.9, 1.0, 1.1]))
    >>> print(2 * a, "and", a - a)
    2.00 ± 0.20 and 0 ± 0

    Attributes
    ----------
    value
        The point estimate.
    draws
        Values that the statistic could equally have taken.
    """

    value: float
    draws: Array

    # Makes `numpy scalar * Estimate` come here, not broadcast.
    __array_ufunc__ = None

    def __post_init__(self) -> None:
        draws = np.array(self.draws, dtype=float)
        draws.flags.writeable = False
        object.__setattr__(self, "value", float(self.value))
        object.__setattr__(self, "draws", draws)

    @cached_property
    def error(self) -> float:
        """One standard deviation of the draws."""
        deviations = self.draws - self.draws[0]
        # Scaled first, because the squares of a compression factor can overflow.
        scale = float(np.abs(deviations).max())
        return scale * float(np.std(deviations / scale, ddof=1)) if scale else 0.0

    def interval(self, level: float = 0.68) -> tuple[float, float]:
        """Return the central interval that holds `level` of the draws."""
        low, high = np.quantile(self.draws, [(1 - level) / 2, (1 + level) / 2])
        return float(low), float(high)

    def map(self, function: Callable[[Any], Any]) -> "Estimate":
        """Apply a vectorised function to the value and to every draw."""
        return Estimate(function(self.value), function(self.draws))

    def to_dict(self) -> dict[str, float]:
        """Return the value and the error."""
        return {"value": self.value, "error": self.error}

    def _with(self, other: "Estimate | float", combine: Callable[[Any, Any], Any]) -> "Estimate":
        if not isinstance(other, Estimate):
            return self.map(lambda x: combine(x, other))
        if other.draws.size != self.draws.size:
            raise InputError(
                f"estimates with {self.draws.size} and {other.draws.size} draws cannot be "
                "combined; compute both with the same n_draws"
            )
        return Estimate(combine(self.value, other.value), combine(self.draws, other.draws))

    def __add__(self, other: "Estimate | float") -> "Estimate":
        return self._with(other, operator.add)

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        return self._with(other, operator.sub)

    def __mul__(self, other: "Estimate | float") -> "Estimate":
        return self._with(other, operator.mul)

    def __truediv__(self, other: "Estimate | float") -> "Estimate":
        return self._with(other, operator.truediv)

    def __rsub__(self, other: float) -> "Estimate":
        return -self + other

    def __neg__(self) -> "Estimate":
        return self.map(operator.neg)

    __radd__ = __add__
    __rmul__ = __mul__

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ± {self.error:{spec}}" if spec else str(self)

    def __str__(self) -> str:
        value, error, power = round_to_error(self.value, self.error)
        return f"({value} ± {error})e{power}" if power else f"{value} ± {error}"

    def __repr__(self) -> str:
        return f"Estimate({self})"


def round_to_error(value: float, error: float) -> tuple[str, str, int]:
    """Round an error to two digits and its value to match; the third item is a power of ten.

    >>> round_to_error(-16.1973, 0.0996), round_to_error(23417.0, 2370.0)
    (('-16.20', '0.10', 0), ('2.34', '0.24', 4))
    """
    if not (math.isfinite(value) and math.isfinite(error)) or error <= 1e-12 * abs(value):
        return f"{value:z.10g}", f"{error:.0f}", 0
    place = int(f"{error:.1e}".partition("e")[2]) - 1
    size = math.floor(math.log10(max(abs(value), error)))
    power = size if place > 0 or size < -3 else 0
    decimals = max(power - place, 0)
    unit = 10.0**power
    return f"{value / unit:z.{decimals}f}", f"{error / unit:.{decimals}f}", power
