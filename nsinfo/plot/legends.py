"""Legends that stand outside the axes, where they can hide nothing."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import ScaledTranslation

from nsinfo.plot import canvas, lettering

Entries: TypeAlias = Sequence[tuple[Any, str]]

LOOK: dict[str, Any] = {
    "frameon": False,
    "borderaxespad": 0.3,
    "borderpad": 0,
    "handlelength": 1.7,
    "handletextpad": 0.4,
    "columnspacing": 0.9,
    "labelspacing": 0.3,
}


def columns(texts: Sequence[str], width: float) -> int:
    """Return the most columns in which a legend fits a `width` in points."""
    size = FontProperties(size=mpl.rcParams["legend.fontsize"]).get_size()
    handle = size * sum(LOOK[key] for key in ("handlelength", "handletextpad", "columnspacing"))
    needs = [lettering.width([text], size) + handle for text in texts]
    for count in range(len(texts), 1, -1):
        if sum(map(max, np.array_split(needs, count))) + 0.5 * size <= width:
            return -(-len(texts) // -(-len(texts) // count))  # no more than those rows need
    return 1


def height(texts: Sequence[str], width: float) -> float:
    """Return the height in points of a legend that fits a `width`."""
    return (-(-len(texts) // columns(texts, width)) * 1.2 + 0.3) * canvas.em() if texts else 0.0


def above(
    ax: Axes,
    entries: Entries,
    *,
    over_scale: bool = False,
    in_one_row: bool = False,
    margin: float = 0,
) -> None:
    """Put a legend over the axes, and with `over_scale` clear of a labelled axis on top.

    `margin` is the width in points of the lettering to the right of the axes.
    """
    if not entries:
        return
    texts = [text for _, text in entries]
    spaces = (
        mpl.rcParams["xtick.major.size"],
        mpl.rcParams["xtick.major.pad"],
        mpl.rcParams["axes.labelpad"],
    )
    inches = over_scale * (sum(spaces) + 1.9 * canvas.em()) / canvas.POINTS_PER_INCH
    place = {
        "loc": "lower right",
        "bbox_to_anchor": (1, 1),
        "bbox_transform": ax.transAxes + ScaledTranslation(0, inches, ax.figure.dpi_scale_trans),
    }
    if in_one_row:
        _make(ax, entries, ncols=len(texts), handlelength=1.2, columnspacing=0.8, **place)
    else:
        width = canvas.room(ax)[0] - margin
        if ax.figure.get_layout_engine() is None:
            width = min(width, ax.bbox.x1 * canvas.POINTS_PER_INCH / ax.figure.dpi)
        _make(ax, entries, ncols=columns(texts, width), **place)


def on_top(fig: Figure, entries: Entries) -> None:
    """Put a legend over all of a figure's panels."""
    width = canvas.size_of(fig)[0] - canvas.em()
    _make(fig, entries, ncols=columns([t for _, t in entries], width), loc="outside upper center")


def _make(parent: Axes | Figure, entries: Entries, **place: Any) -> None:
    parent.legend(*zip(*entries, strict=True), **LOOK | place)
