"""Which columns rise or fall with which others, and so share their prior and their information."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from nsinfo.base.types import Array
from nsinfo.statistics.parameters.column import Column

Key = TypeVar("Key")

_SCREENED_ROWS = 48


def monotone_in(
    columns: Mapping[str, Column], inputs: Mapping[Key, Array]
) -> dict[str, dict[Key, bool]]:
    """Return, for each column, the inputs of which it is a monotone function, and if it rises."""
    found: dict[str, dict[Key, bool]] = {name: {} for name in columns}
    if not columns:
        return found
    size = next(iter(columns.values())).raw.size
    listed = list(columns.values())
    rows = np.unique(np.linspace(0, size - 1, _SCREENED_ROWS).astype(np.intp))
    table = np.array([column.raw[rows] for column in columns.values()])
    table[~np.isfinite(table)] = np.nan
    slack = np.array([[_slack(column)] for column in columns.values()])
    for key, values in inputs.items():
        usable = np.flatnonzero(np.isfinite(values[rows]))
        steps = np.diff(table[:, usable[np.argsort(values[rows][usable])]], axis=1)
        for rises, against in ((True, steps < -slack), (False, steps > slack)):
            for position in np.flatnonzero(~against.any(axis=1)):
                column = listed[position]
                if column.raw is not values and _follows(column, values, rises):
                    found[column.name][key] = rises
    return found


def _slack(column: Column) -> float:
    """Return how far rounding in a text file could have moved a value."""
    ends = column.raw[column.order[[0, -1]]]
    return float(min(1e-6 * np.abs(ends).max(), 1e-4 * np.ptp(ends)))


def _follows(column: Column, values: Array, rises: bool) -> bool:
    rows = column.order[np.isfinite(values[column.order])]
    if rows.size < column.order.size / 2:
        return False
    keys, own = values[rows] if rises else -values[rows], column.raw[rows]
    if (np.diff(keys) > 0).all():
        return True
    own = own[np.argsort(keys)]
    return bool((np.maximum.accumulate(own) - own).max() <= _slack(column))
