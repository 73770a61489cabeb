"""What the figures of totals share: summaries by name, in nats, and a row for each."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from matplotlib.axes import Axes

from nsinfo.base.estimate import NATS_PER_BIT, Estimate
from nsinfo.plot import canvas, lettering
from nsinfo.plot.palette import GREY
from nsinfo.statistics.comparison import Comparison
from nsinfo.statistics.summary import Summary

Summaries: TypeAlias = Summary | Sequence[Summary] | Mapping[str, Summary] | Comparison


def named(results: Summaries) -> dict[str, Summary]:
    """Return the summaries by name, also those within a comparison."""
    if isinstance(results, Comparison):
        return {name: model.summary for name, model in results.items()}
    return canvas.by_name(results, Summary, "nsinfo.analyze or nsinfo.compare")


def nats(summary: Summary, total: str) -> Estimate | None:
    """Return logZ, D_KL or logL_P in nats, whatever the summary's units."""
    estimate: Estimate | None = getattr(summary, total)
    return estimate * NATS_PER_BIT if estimate and summary.units == "bits" else estimate


def about(summary: Summary) -> str:
    """Return the sign that goes before logZ or D_KL, which may rest on a density estimate."""
    return "≈" if summary.approximate else "="


def rows(
    ax: Axes | None, names: Sequence[str], *, each: float, extra: float, beside: float = 0
) -> Axes:
    """Return axes with a named row at y = 0, −1, ...; `each` and `extra` are heights in em.

    `beside` is the width in points of whatever else stands beside the axes.
    """
    em, labels = canvas.em(), lettering.names(names)
    width = canvas.page_width(lettering.width(labels) + beside + 12 * em)
    ax = canvas.axes(ax, width=width, height=(len(names) * each + extra) * em)
    ax.set_yticks([-row for row in range(len(names))], labels)
    ax.tick_params(axis="y", length=0)
    return ax


def note_in_row(ax: Axes, y: float, text: str, **look: Any) -> None:
    """Say in the middle of a row why it is empty."""
    look = {"ha": "center", "va": "center", "color": GREY, "size": lettering.small(), **look}
    backing = {"facecolor": "white", "linewidth": 0, "pad": 1}
    ax.text(0.5, y, text, transform=ax.get_yaxis_transform(), bbox=backing, **look)


def column_of_values(ax: Axes, ys: Sequence[float], texts: Sequence[str], title: str = "") -> None:
    """Write a value to the right of each row, under a title."""
    look: dict[str, Any] = {
        "xytext": (lettering.width([*texts, title], lettering.small()) + 0.5 * canvas.em(), 0),
        "textcoords": "offset points",
        "ha": "right",
        "size": lettering.small(),
        "annotation_clip": False,
    }
    for y, text in zip(ys, texts, strict=True):
        ax.annotate(text, (1, y), xycoords=ax.get_yaxis_transform(), va="center", **look)
    if title:
        ax.annotate(title, (1, 1), xycoords=ax.transAxes, va="bottom", **look)
