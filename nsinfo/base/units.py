"""Nats and bits."""

import math
from typing import Literal, TypeAlias

from nsinfo.base.errors import InputError

Units: TypeAlias = Literal["nats", "bits"]

NATS_PER_BIT = math.log(2)


def nats_per(units: Units) -> float:
    """Return the size of one unit, in nats."""
    if units not in ("nats", "bits"):
        raise InputError(f'units must be "nats" or "bits", not {units!r}')
    return NATS_PER_BIT if units == "bits" else 1.0
