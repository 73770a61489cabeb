"""Datasets against models, as a grid of coloured numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, cast

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle
from matplotlib.transforms import ScaledTranslation

from nsinfo.base.errors import InputError
from nsinfo.base.estimate import Estimate
from nsinfo.plot import canvas, lettering
from nsinfo.plot.palette import GREY, INK, ink_on
from nsinfo.statistics.tension import Tension

_ROW = 1.35
_KEY = 4.2
_TILT = 40
_MAX_CELLS = 10_000
# The colours saturate at 5 sigma, and just beyond "strong" on the Jeffreys scale.
_TOP_SIGMA, _TOP_LOGB = 5.0, 6.0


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
    rows, columns = (list(dict.fromkeys(key[i] for key in values)) for i in (0, 1))
    if len(rows) * len(columns) > _MAX_CELLS:
        raise InputError(f"a grid of over {_MAX_CELLS} cells is not legible; draw it in parts")
    row_names = lettering.names(map(str, rows), 44)
    column_names = lettering.names(map(str, columns), 24)
    grid = [[values.get((row, column)) for column in columns] for row in rows]
    em, margin = canvas.em(), lettering.width(row_names) + 1.5 * canvas.em()

    choices = [_texts(grid, quantity, errors=errors) for errors in (True, False)]
    needs = [_cell_width(texts) for texts in choices]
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
    mesh = ax.pcolormesh(
        np.arange(len(columns) + 1) - 0.5,
        np.arange(len(rows) + 1) - 0.5,
        np.ma.masked_invalid(numbers),
        cmap="RdBu" if quantity == "logB" else "OrRd",
        norm=Normalize(-top if quantity == "logB" else 0, top),
        edgecolors="white",
        linewidth=0.8,
    )
    beyond = np.abs(numbers) > (np.inf if threshold is None else threshold)
    _frame(ax, np.isnan(numbers), facecolor="#f2f2f2", edgecolor="#cccccc", hatch="////", lw=0)
    _frame(ax, beyond, facecolor="none", edgecolor=INK, linewidth=1.0)
    if texts is not None:
        colours = mesh.to_rgba(numbers)
        for (i, j), value in np.ndenumerate(numbers):
            ink = GREY if np.isnan(value) else ink_on(tuple(colours[i, j]))
            write_in_cell(ax, j, i, texts[i][j], ink)
    _name_cells(ax, row_names, column_names, cell)
    _key(ax, mesh, quantity, threshold)
    return ax


def write_in_cell(ax: Axes, x: float, y: float, text: str, ink: str) -> None:
    """Write in a cell, out of the layout's sight: hundreds of texts would slow it."""
    size = lettering.small()
    ax.text(x, y, text, ha="center", va="center_baseline", size=size, color=ink, in_layout=False)


def _estimates(cells: Mapping[Any, Any], quantity: str) -> dict[tuple[str, str], Estimate | None]:
    if quantity not in ("sigma", "logB"):
        raise InputError(f'quantity must be "sigma" or "logB", not {quantity!r}')
    kinds = (Estimate, type(None), *([Tension] if quantity == "sigma" else []))
    if not (
        isinstance(cells, Mapping)
        and cells
        and all(isinstance(key, tuple) and len(key) == 2 for key in cells)
        and all(isinstance(cell, kinds) for cell in cells.values())
    ):
        raise InputError(
            "a heat map takes {(datasets, model): value, ...}, with one value or more, each an "
            "Estimate, None, or for sigma a Tension"
        )
    return {key: cell.sigma if isinstance(cell, Tension) else cell for key, cell in cells.items()}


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


def _cell_width(texts: list[list[str]]) -> float:
    longest = sorted((text for row in texts for text in row), key=len)[-8:]
    return lettering.width(longest, lettering.small()) + 0.6 * canvas.em()


def _frame(ax: Axes, marked: Any, **look: Any) -> None:
    boxes = [Rectangle((j - 0.48, i - 0.45), 0.96, 0.9) for i, j in np.argwhere(marked)]
    if boxes:
        ax.add_collection(PatchCollection(boxes, **look))


def _name_cells(ax: Axes, rows: list[str], columns: list[str], cell: float) -> None:
    tilted = lettering.width(columns) > cell - 3
    angle = _TILT if cell > 2 * canvas.em() else 90
    tilt: dict[str, Any] = {"rotation": angle, "rotation_mode": "anchor", "ha": "left"}
    ax.xaxis.tick_top()
    ax.set_xticks(range(len(columns)), columns, **(tilt if tilted else {}))
    ax.set_yticks(range(len(rows)), rows)
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _key(ax: Axes, mesh: Any, quantity: str, threshold: float | None) -> None:
    """Add the colour key under the grid, as thick whatever the number of rows."""
    inch = canvas.em() / canvas.POINTS_PER_INCH
    below = ScaledTranslation(0, 0, ax.transAxes)
    strip = mpl.transforms.blended_transform_factory(
        ax.transAxes, ax.figure.dpi_scale_trans + below
    )
    inset = ax.inset_axes((0.1, -1.4 * inch, 0.8, 0.7 * inch), transform=strip)
    extend = "both" if quantity == "logB" else "max"
    key = ax.figure.colorbar(mesh, cax=inset, orientation="horizontal", extend=extend)
    cast(Any, key.outline).set_linewidth(0.5)
    title = lettering.notation("logB") if quantity == "logB" else r"tension / $\sigma$"
    if quantity == "logB":
        key.set_ticks([-5, -2.5, 0, 2.5, 5])
    if threshold is not None:
        for side in (-1, 1) if quantity == "logB" else (1,):
            inset.axvline(side * threshold, color=INK, linewidth=1.2, linestyle="-")
        title += f" (framed: over {threshold:.2f})"
    key.set_label(title)
