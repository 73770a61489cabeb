"""The separate and joint posteriors of a tension, on the parameters that they share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from nsinfo.base.errors import InputError
from nsinfo.base.types import Array
from nsinfo.plot import canvas, legends, lettering, panels
from nsinfo.plot.densities import Density, quantiles, smoothed
from nsinfo.plot.palette import INK, colour, line, tint
from nsinfo.run.record import Run
from nsinfo.statistics.tension import Tension

MOST_BY_DEFAULT = 4
_MOST = 10
# A posterior this many times wider than the narrowest may run out of the frame.
_WIDE = 3.5
# Where a posterior's density is below this share of its central density, it disagrees.
_THIN = 0.25
# Where even the 95% contour lies this near the peak, the posterior is flat and contours are noise.
_FLAT = 0.5


def tension_posteriors(
    result: Tension, parameters: Sequence[str] | None = None, *, fig: Figure | None = None
) -> Figure:
    """Draw each dataset's posterior and the joint one, with 68% and 95% contours.

    Parameters
    ----------
    parameters
        Up to ten names, of derived parameters too. By default the shared parameters, or the four
        of them that shift most.
    """
    canvas.require(result, Tension, "nsinfo.tension")
    everything = [*result.separate, result.joint]
    runs = [summary.run for summary in everything if summary.run is not None]
    names = _chosen(result, runs, parameters) if len(runs) == len(everything) else []
    texts, em, n = lettering.names(run.name for run in runs), canvas.em(), len(names)
    width = canvas.page_width((4 + 7 * n) * em)
    fig = canvas.figure(
        fig, width, legends.height(texts, width) + width * (0.62 if n < 2 else 0.93)
    )
    if not names:
        canvas.gap(
            fig.add_subplot(), "The runs share no named parameter; name their columns on loading."
        )
        return fig
    labels = {name: label for run in runs for name, label in run.labels.items()}
    limits = [_frame([_posterior(run, [name]) for run in runs]) for name in names]
    side = (canvas.size_of(fig)[0] - 4.5 * em) / n - 0.6 * em
    grid = fig.add_gridspec(n, n, hspace=0, wspace=0)
    for i, j in np.argwhere(np.tri(n)).tolist():
        ax = fig.add_subplot(grid[i, j])
        shown = [names[j]] if i == j else [names[j], names[i]]
        _panel(ax, [_posterior(run, shown) for run in runs], [s.n_eff for s in everything])
        ax.set(xlim=limits[j], ylim=(0, 1.1) if i == j else limits[i])
        for axis, at, outer in ((ax.xaxis, j, i == n - 1), (ax.yaxis, i, j == 0 and i > 0)):
            if outer:
                label = lettering.label(names[at], labels.get(names[at]), wrap=True)
                panels.number_axis(
                    axis, limits[at], label, side, end_to_end=n <= 5 and axis is ax.xaxis
                )
            else:
                axis.set_ticks([])
        if n > 5:
            ax.tick_params(axis="x", rotation=90)
    if n == 1:
        ax.set_ylabel("posterior / peak")
    fig.align_labels()
    keys: list[Any] = [
        Patch(fc=(_look(k)["color"], 0.45), ec=_look(k)["color"], ls=_look(k)["linestyle"], lw=0.9)
        for k in range(len(runs) - 1)
    ]
    keys.append(Line2D([], [], **_look(None)))
    legends.on_top(fig, list(zip(keys, texts, strict=True)))
    return fig


def _chosen(result: Tension, runs: Sequence[Run], asked: Sequence[str] | None) -> list[str]:
    if asked is None:
        sizes: dict[str, float] = {}
        for shift in result.shifts:
            for name, size in shift.by_parameter.items():
                sizes[name] = max(sizes.get(name, 0), abs(size.value))
        largest = sorted(sizes, key=lambda name: -sizes[name])[:MOST_BY_DEFAULT]
        return [name for name in sizes if name in largest]
    names = [asked] if isinstance(asked, str) else list(dict.fromkeys(asked))
    if not 0 < len(names) <= _MOST:
        raise InputError(f"choose 1 to {_MOST} parameters; more would not be legible")
    for name in names:
        if all(_posterior(run, [name]) is None for run in runs):
            known = ", ".join(runs[-1].names)
            raise InputError(f"no run varies a parameter named {name!r}; there are: {known}")
    return names


def _posterior(run: Run, names: Sequence[str]) -> tuple[Array, Array] | None:
    """Return the columns and weights of the rows that count, if the run varies them all."""
    if not set(names) <= set(run.names):
        return None
    points = np.column_stack([run.column(name) for name in names])
    rows = (run.weights > 1e-9 * run.weights.max()) & np.isfinite(points).all(axis=1)
    varied = rows.any() and np.ptp(points[rows], axis=0).all()
    return (points[rows], run.weights[rows]) if varied else None


def _frame(posteriors: Sequence[tuple[Array, Array] | None]) -> tuple[float, float]:
    """Return limits that hold the narrow posteriors, and reach any wide one that disagrees."""
    found = [(points[:, 0], weights) for points, weights in filter(None, posteriors)]
    bounds = np.array([quantiles(*one, [0.001, 0.3, 0.7, 0.999]) for one in found])
    widths = bounds[:, 3] - bounds[:, 0]
    narrow = widths <= _WIDE * widths.min()
    left, right = bounds[narrow, 0].min(), bounds[narrow, 3].max()
    margin = (0.04 if narrow.all() else 0.25) * (right - left) or 0.5
    left, right = left - margin, right + margin
    for (x, weights), (_, low, high, _) in zip(found, bounds, strict=True):
        density_here = weights[(x > left) & (x < right)].sum() / (right - left)
        if density_here * (high - low) < 0.4 * _THIN:
            left, right = min(left, high), max(right, low)
    least, most = min(x.min() for x, _ in found), max(x.max() for x, _ in found)
    return max(left, least), min(right, most)


def _look(dataset: int | None) -> dict[str, Any]:
    """Return a dataset's line, or for None the joint run's."""
    if dataset is None:
        return {"color": INK, "linestyle": "-", "linewidth": 1.0}
    return line(dataset) | {"linewidth": 0.9}


def _pale(dataset: int) -> Any:
    return tint(colour(dataset), 0.3), 0.7


def _panel(
    ax: Axes, posteriors: Sequence[tuple[Array, Array] | None], sizes: Sequence[float]
) -> None:
    """Draw the widest dataset first and the joint run last, so that none hides another."""
    *separate, joint = (
        posterior and smoothed(*posterior, n_eff)
        for posterior, n_eff in zip(posteriors, sizes, strict=True)
    )
    found = {k: density for k, density in enumerate(separate) if density}
    for k in sorted(found, key=lambda k: -found[k].extent):
        _draw(ax, found[k], k)
    if joint:
        _draw(ax, joint, None)


def _draw(ax: Axes, density: Density, dataset: int | None) -> None:
    look = _look(dataset)
    if len(density.centres) == 1:
        ax.plot(density.centres[0], density.height, **look)
        if dataset is not None:
            ax.fill_between(density.centres[0], density.height, fc=_pale(dataset), lw=0)
        return
    levels, surface = np.unique(density.levels([0.95, 0.68])), (*density.centres, density.height.T)
    if levels[0] > _FLAT:
        x, y = (centres[[0, -1]] for centres in density.centres)
        if dataset is not None:
            ax.fill_between(x, *y, facecolor=_pale(dataset), linewidth=0)
        return
    if dataset is not None:
        fills = [_pale(dataset), (tint(look["color"], 0.65), 0.75)]
        ax.contourf(*surface, [*levels, 2], colors=fills)
    ax.contour(
        *surface, levels, colors=look["color"], linestyles=[look["linestyle"]], linewidths=0.7
    )
