"""Datasets against models, as a grid of coloured numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh

from nsinfo.base.errors import InputError
from nsinfo.base.estimate import Estimate
from nsinfo.plot import canvas, lettering
from nsinfo.plot.cells import frame, hatch_gaps, key, paint, text_width, write
from nsinfo.plot.palette import INK
from nsinfo.statistics.tension import Tension

_ROW = 1.35
_KEY = 4.2
_TILT = 40
_MAX_CELLS = 10_000
# The colours saturate at 5 sigma, and just beyond "strong" on the Jeffreys scale.
_TOP_SIGMA, _TOP_LOGB = 5.0, 6.0


@canvas.kept_inside
def heat_map(
    cells: Mapping[tuple[str, str], Estimate | Tension | None],
    *,
    quantity: Literal["sigma", "logB"] = "sigma",
    threshold: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a datasets × models grid of tensions or of Bayes factors.

    Each cell gives its value, and its error where there is room. A page holds about 40 rows.

    Parameters
    ----------
    cells
        Estimates or tensions by (row, column), that is (datasets, model), in order of first
        appearance. None, and a pair that is left out, is marked as a gap.
    threshold
        The look-elsewhere threshold. It is marked on the key, and cells beyond it are framed.
    """
    values = _estimates(cells, quantity)
    rows, columns = (list(dict.fromkeys(pair[i] for pair in values)) for i in (0, 1))
    if len(rows) * len(columns) > _MAX_CELLS:
        raise InputError(f"a grid of over {_MAX_CELLS} cells is not legible; draw it in parts")
    row_names = lettering.names(map(str, rows), 44)
    column_names = lettering.names(map(str, columns), 24)
    grid = [[values.get((row, column)) for column in columns] for row in rows]
    em, margin = canvas.em(), lettering.width(row_names) + 1.5 * canvas.em()

    choices = [_texts(grid, quantity, errors=errors) for errors in (True, False)]
    needs = [text_width(texts) + 0.3 * em for texts in choices]
    if ax is None:
        width = canvas.page_width(margin + max(len(columns) * needs[0], 13 * em))
        cell = (width - margin) / len(columns)
        heading = lettering.width(column_names)
        header = 1.5 * em + (heading * math.sin(math.radians(_TILT)) if heading > cell - 3 else 0)
        body = len(rows) * (_ROW if len(rows) > 12 else 1.8) * em
        ax = canvas.axes(None, width=width, height=header + body + (_KEY + 0.6) * em)
    else:
        cell = canvas.size_of(ax)[0] / len(columns)
        body = canvas.size_of(ax)[1] - _KEY * em
    roomy = body / len(rows) > lettering.small()
    texts = next((t for t, n in zip(choices, needs, strict=True) if n <= cell and roomy), None)

    top = _TOP_LOGB if quantity == "logB" else max(_TOP_SIGMA, math.ceil((threshold or 0) + 0.5))
    numbers = np.array([[np.nan if e is None else e.value for e in row] for row in grid])
    colours, bottom = ("RdBu", -top) if quantity == "logB" else ("OrRd", 0.0)
    mesh = paint(ax, numbers, colours, bottom, top)
    hatch_gaps(ax, np.isnan(numbers))
    if threshold is not None:
        frame(ax, np.abs(numbers) > threshold, facecolor="none", edgecolor=INK, linewidth=1.0)
    if texts is not None:
        write(ax, mesh, numbers, texts)
    _name_cells(ax, row_names, column_names, cell)
    _add_key(ax, mesh, quantity, threshold)
    return ax


def _estimates(cells: Mapping[Any, Any], quantity: str) -> dict[tuple[str, str], Estimate | None]:
    if quantity not in ("sigma", "logB"):
        raise InputError(f'quantity must be "sigma" or "logB", not {quantity!r}')
    kinds = Estimate | Tension | None if quantity == "sigma" else Estimate | None
    if not (
        isinstance(cells, Mapping)
        and cells
        and all(isinstance(at, tuple) and len(at) == 2 for at in cells)
        and all(isinstance(cell, kinds) for cell in cells.values())
    ):
        raise InputError(
            "a heat map takes {(datasets, model): value, ...}, with one value or more, each an "
            "Estimate, None, or for sigma a Tension"
        )
    return {at: cell.sigma if isinstance(cell, Tension) else cell for at, cell in cells.items()}


def _texts(
    grid: Sequence[Sequence[Estimate | None]], quantity: str, *, errors: bool
) -> list[list[str]]:
    decimals = lettering.places(cell for row in grid for cell in row)

    def text(cell: Estimate | None) -> str:
        if cell is None:
            return "n/a"
        signed = quantity == "logB" and cell.value != 0
        if errors:
            return lettering.measured(cell, decimals, signed=signed)
        return lettering.number(cell.value, int(abs(cell.value) < 100), signed=signed)

    return [[text(cell) for cell in row] for row in grid]


def _name_cells(ax: Axes, rows: list[str], columns: list[str], cell: float) -> None:
    tilted = lettering.width(columns) > cell - 3
    angle = _TILT if cell > 2 * canvas.em() else 90
    tilt: dict[str, Any] = {"rotation": angle, "rotation_mode": "anchor", "ha": "left"}
    ax.xaxis.tick_top()
    ax.set_xticks(range(len(columns)), columns, **(tilt if tilted else {}))
    ax.set_yticks(range(len(rows)), rows)


def _add_key(ax: Axes, mesh: QuadMesh, quantity: str, threshold: float | None) -> None:
    signed = quantity == "logB"
    bar = key(ax, mesh, (0.1, 0.9), "bottom", extend="both" if signed else "max")
    title = lettering.notation("logB") if signed else r"tension / $\sigma$"
    if signed:
        bar.set_ticks([-5, -2.5, 0, 2.5, 5])
    if threshold is not None:
        for side in (-1, 1) if signed else (1,):
            bar.ax.axvline(side * threshold, color=INK, linewidth=1.2, linestyle="-")
        title += f" (framed: over {threshold:.2f})"
    bar.set_label(title)
