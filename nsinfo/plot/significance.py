"""A tension's statistic against what consistent data would give."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator
from scipy import special

from nsinfo.base.types import Array
from nsinfo.formulas.tails import chi2_log_tail, sigma_of
from nsinfo.plot import canvas, legends, lettering
from nsinfo.plot.palette import BLUE, INK, RED, tint
from nsinfo.statistics.tension import Tension

# Beyond this the tail is too thin to see on a linear scale.
_LINEAR_UP_TO_SIGMA = 1.8


@canvas.kept_inside
def tension(result: Tension, *, ax: Axes | None = None) -> Axes:
    """Draw d − 2 ln S, with its error, on the χ² density that consistent data would follow.

    The shaded tail is p. The scale is logarithmic where that tail would be too thin to see.
    """
    canvas.require(result, Tension, "nsinfo.tension")
    ax = canvas.axes(ax)
    if result.sigma is None or result.log_p is None:
        return canvas.gap(
            ax,
            f"No significance: the datasets have no clear constraint in common (d = {result.d}). "
            f"The suspiciousness is ln S = {result.logS}.",
        )
    d, found, error = result.d.value, result.chi2.value, result.chi2.error
    end = max(1.3 * found + error, d + 4 * math.sqrt(2 * d))
    x = np.union1d(np.linspace(0, end, 400)[1:], [max(found, end / 399)])
    y = (d / 2 - 1) * np.log(x) - x / 2 - d / 2 * math.log(2) - special.gammaln(d / 2)
    if result.sigma.value > _LINEAR_UP_TO_SIGMA:
        # Drawn as a logarithm, not on a log scale, since the density can underflow a float.
        y /= math.log(10)
        floor, top = y[-1] - 0.05 * (y.max() - y[-1]), y.max() + 0.1 * (y.max() - y[-1])
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.yaxis.set_major_formatter(FuncFormatter(lambda power, _: f"$10^{{{power:z.3g}}}$"))
    else:
        y = np.exp(y)
        floor, top = 0.0, 1.15 * y[x > end / 40].max()
    (curve,) = ax.plot(x, y, color=BLUE, linestyle="-")
    tail = {"facecolor": tint(RED, 0.55), "linewidth": 0}
    ax.fill_between(x, floor, y, where=(x >= found).tolist(), **tail)  # type: ignore[arg-type]
    ax.axvspan(found - error, found + error, facecolor=(INK, 0.12), linewidth=0)
    ax.axvline(found, color=INK, linewidth=1, linestyle="--")
    ax.set(xlim=(min(0, found - error - end / 50), end), ylim=(floor, top))
    ax.set(xlabel=r"$d - 2\ln S$", ylabel="probability density")
    _sigma_axis(ax, x, d)
    entries = [
        (curve, rf"$\chi^2$, $d$ = {lettering.measured(result.d)}"),
        (
            Line2D([], [], color=INK, lw=1, ls="--"),
            rf"({lettering.measured(result.sigma)})$\,\sigma$",
        ),
        (Patch(**tail), lettering.p_value(result.log_p.value)),  # type: ignore[arg-type]
    ]
    on_left = found > 0.5 * end
    legend = ax.legend(
        *zip(*entries, strict=True),
        loc="lower left" if on_left else "upper right",
        **legends.LOOK | {"borderaxespad": 0.6, "borderpad": 0.2, "frameon": True},
    )
    legend.get_frame().set(linewidth=0, alpha=0.9)
    return ax


def _sigma_axis(ax: Axes, x: Array, d: float) -> None:
    sigmas = sigma_of(chi2_log_tail(x, d))
    ticks: dict[float, str] = {}
    for sigma in MaxNLocator(7, steps=[1, 2, 5, 10], integer=True).tick_values(0, sigmas[-1]):
        at = float(np.interp(sigma, sigmas, x))
        if 0 < sigma < sigmas[-1] and at - max(ticks, default=-np.inf) > x[-1] / 11:
            ticks[at] = rf"${sigma:g}\sigma$"
    ax.secondary_xaxis("top").set_ticks(list(ticks), list(ticks.values()))
