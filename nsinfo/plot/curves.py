"""Each parameter's prior against its posterior, and the information at each value."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from matplotlib.ticker import MaxNLocator

from nsinfo.base.types import Array
from nsinfo.plot import canvas, legends, lettering, marginals, panels
from nsinfo.plot.palette import BLUE, GREY, RED, tint
from nsinfo.statistics.parameters import Curve, Marginal, ParameterInformation

_POSTERIOR: dict[str, Any] = {"facecolor": tint(BLUE, 0.25), "edgecolor": BLUE, "linewidth": 0.9}
_PRIOR: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": (0, (3, 1.5))}
_INFORMATION: dict[str, Any] = {"color": RED, "linewidth": 1.2, "linestyle": "-"}
# Shares of a panel's height: the densities' peak, the top of the close-up, the whole prior's strip.
_PEAK, _CLOSE_UP, _STRIP = 0.42, 0.7, (0.79, 0.885)
_LEAST_INFORMATION = -2.0
# A posterior that spans this share of its prior needs no close-up.
_WHOLE = 0.5
_MOST = 100


def prior_posterior(
    result: ParameterInformation,
    parameters: Sequence[str] | None = None,
    *,
    fig: Figure | None = None,
) -> Figure:
    """Draw each parameter's prior and posterior, and the Shannon information ln(posterior / prior).

    The strip on top of a panel is the whole prior, and below it is a close-up of the posterior, so
    any ratio of widths stays readable. A prior too low to see there is magnified, and says by how
    much. The number is the parameter's D_KL, the posterior mean of the information curve.

    Parameters
    ----------
    parameters
        The names to show, derived ones too. By default the sampled parameters, or the 30 most
        informed of them.
    """
    canvas.require(result, ParameterInformation, marginals.MAKER)
    if parameters is None:
        names = marginals.leading(result)
    else:
        names = marginals.chosen(parameters, [result], _MOST)
    shown, em = [result[name] for name in names], canvas.em()
    labels = [lettering.label(marginal.name, marginal.label) for marginal in shown]
    least = max(9.5 * em, lettering.width(labels, em) + em)
    if fig is None:
        width = canvas.page_width(3 * em + least * (len(names) if len(names) != 4 else 2))
    else:
        width = canvas.size_of(fig)[0]
    n_rows = -(-len(names) // max(int((width - 3 * em) / least), 1))
    n_columns = -(-len(names) // n_rows)
    if fig is None:
        height = n_rows * (17 if len(names) == 1 else 12.5 if n_rows < 6 else 11.3) + 2
        fig = canvas.new_figure(width, height * em)

    curves = [marginal.curve for marginal in shown]
    peaks = [c.information.max() for c in curves if c is not None and c.information is not None]
    # Room is left over the highest curve for the panel's number.
    top = 1.25 * (max([1.0, *peaks]) - _LEAST_INFORMATION) + _LEAST_INFORMATION
    grid, length = fig.add_gridspec(n_rows, n_columns), (width - 3 * em) / n_columns - em
    for i, (marginal, label) in enumerate(zip(shown, labels, strict=True)):
        ax = fig.add_subplot(grid[divmod(i, n_columns)])
        _panel(ax, marginal, label, length)
        _information_axis(
            ax, top, numbered=i % n_columns == 0 and bool(peaks), any_curve=bool(peaks)
        )
    keys = [Patch(**_POSTERIOR), Line2D([], [], **_PRIOR), Line2D([], [], **_INFORMATION)]
    words = ["posterior", "prior", r"$\mathcal{I} = \ln(\mathrm{posterior}/\mathrm{prior})$"]
    legends.on_top(fig, list(zip(keys, words, strict=True)))
    return fig


def _information_axis(ax: Axes, top: float, *, numbered: bool, any_curve: bool) -> None:
    ticks = np.asarray(MaxNLocator(4, integer=True).tick_values(_LEAST_INFORMATION, top))
    ax.set_yticks(ticks[(ticks > _LEAST_INFORMATION) & (ticks < top) & any_curve])
    ax.set_ylim(_LEAST_INFORMATION, _LEAST_INFORMATION + (top - _LEAST_INFORMATION) / _CLOSE_UP)
    ax.tick_params(axis="y", labelleft=numbered, colors=RED)
    ax.spines["top"].set_position(("axes", _CLOSE_UP))
    for side in ("left", "right"):
        ax.spines[side].set_bounds(_LEAST_INFORMATION, top)
    if numbered:
        ax.set_ylabel(r"$\mathcal{I}$ [nats]", color=RED, y=_CLOSE_UP / 2)


def _panel(ax: Axes, marginal: Marginal, label: str, length: float) -> None:
    gain, curve = marginals.nats(marginal.D_KL, marginal.units), marginal.curve
    words = (
        f"{lettering.measured(gain)} nats" if gain and curve else marginals.why_missing(marginal)
    )
    _write(ax, 0.5, _CLOSE_UP - 0.02, words, ha="center", va="top")
    if curve is None:
        ax.set(xticks=[], xlabel=label)
        return
    window = _window(curve)
    x, stretch, limits = curve.x, np.ones(curve.x.size), window
    if curve.logarithmic and 0 < 10 * window[0] < window[1]:
        x, stretch, limits = np.log10(x), x, (math.log10(window[0]), math.log10(window[1]))
        label = rf"$\log_{{10}}$ {label}"
    posterior = curve.posterior * stretch
    prior = None if curve.prior is None else curve.prior * stretch
    scale = _PEAK / max(
        posterior.max(), 0 if prior is None else min(prior.max(), 3 * posterior.max())
    )
    upright = ax.get_xaxis_transform()
    dots = {"marker": "o", "markersize": 2.5, "linestyle": "none"} if curve.discrete else {}
    if curve.discrete:
        step = np.diff(x).min() if x.size > 1 else 1.0
        ax.bar(x, posterior * scale, 0.7 * step, transform=upright, **_POSTERIOR)
    else:
        ax.fill_between(x, 0, posterior * scale, transform=upright, **_POSTERIOR)
    if prior is not None and curve.information is not None and prior.max() > 0:
        factor = 10 ** max(math.floor(math.log10(0.5 * _PEAK / scale / prior.max())), 0)
        heights = np.minimum(prior * scale * factor, _CLOSE_UP)
        ax.plot(x, heights, transform=upright, **_PRIOR | (dots and dots | {"mfc": "white"}))
        if factor > 1:
            times = f"×{factor}" if factor < 1e4 else rf"$\times 10^{{{math.log10(factor):.0f}}}$"
            # Under the peak, where the other two curves are furthest away.
            peak = int(posterior.argmax())
            along = np.clip((x[peak] - limits[0]) / (limits[1] - limits[0]), 0.13, 0.87)
            _write(ax, along, heights[peak] + 0.01, times, ha="center", va="bottom", color=GREY)
        ax.plot(x, curve.information, **_INFORMATION | dots)
        _whole_prior(ax, curve, window)
    ax.set_xlim(limits)
    panels.number_axis(ax.xaxis, limits, label, length)


def _window(curve: Curve) -> tuple[float, float]:
    low, high = float(curve.x[0]), float(curve.x[-1])
    if curve.discrete:
        step = float(np.diff(curve.x).min()) if curve.x.size > 1 else 1.0
        return low - 0.6 * step, high + 0.6 * step
    if curve.prior_range is not None:
        left, right = _along_prior(curve, np.array([low, high]))
        if right - left > _WHOLE:
            return curve.prior_range
    return low, high


def _along_prior(curve: Curve, x: Array) -> Array:
    """Return positions from 0 to 1 along the whole prior."""
    assert curve.prior_range is not None
    values = np.clip(np.append(x, curve.prior_range), *curve.prior_range)
    values = np.log(values) if curve.logarithmic else values
    return np.asarray((values[:-2] - values[-2]) / (values[-1] - values[-2] or 1))


def _whole_prior(ax: Axes, curve: Curve, window: tuple[float, float]) -> None:
    """Draw the strip, and the funnel from it to the close-up."""
    assert curve.prior_x is not None and curve.prior_density is not None and curve.prior_range
    base, top = _STRIP
    density = curve.prior_density * (curve.prior_x if curve.logarithmic else 1)
    along, heights = (
        _along_prior(curve, curve.prior_x),
        base + (top - base) * density / density.max(),
    )
    left, right = _along_prior(curve, np.array(window))
    here: dict[str, Any] = {"transform": ax.transAxes, "clip_on": False, "in_layout": False}
    outline = [(0, base), *zip(along, heights, strict=True), (1, base)]
    ax.add_artist(Polygon(outline, fc=tint(GREY, 0.2), ec=GREY, lw=0.5, **here))
    funnel = [(0, _CLOSE_UP), (left, base), (right, base), (1, _CLOSE_UP)]
    ax.add_artist(Polygon(funnel, fc=tint(BLUE, 0.08), ec=tint(BLUE, 0.4), lw=0.4, **here))
    # Its edge keeps the posterior in sight, however narrow it is.
    marks = _along_prior(curve, curve.x)
    posterior = curve.posterior * (curve.x if curve.logarithmic else 1)
    spike = [
        (marks[0], base),
        *zip(marks, base + (top - base) * posterior / posterior.max(), strict=True),
    ]
    if right - left < 1:
        ax.add_artist(Polygon([*spike, (marks[-1], base)], fc=BLUE, ec=BLUE, lw=0.6, **here))
    ends = zip((0, 1), _ends(curve), ("left", "right"), strict=True)
    for at, text, side in ends:
        _write(ax, at, top + 0.01, text, ha=side, va="bottom", color=GREY)
    if curve.logarithmic:
        _write(ax, 0.5, top + 0.01, "log", ha="center", va="bottom", color=GREY)


def _ends(curve: Curve) -> list[str]:
    """Return the ends of the prior, to a few per cent of its width."""
    assert curve.prior_range is not None
    low, high = curve.prior_range
    if max(abs(low), abs(high)) > 1e5 * (high - low):
        return ["", f"width {lettering.short(high - low, 2)}"]
    if curve.logarithmic:
        return [lettering.short(end, 2) for end in (low, high)]
    places = 1 - math.floor(math.log10(0.97 * (high - low) or 1))
    return [lettering.short(round(end, places), 7) for end in (low, high)]


def _write(ax: Axes, x: float, y: float, text: str, **look: Any) -> None:
    ax.text(x, y, text, transform=ax.transAxes, size=lettering.small(), **look)
