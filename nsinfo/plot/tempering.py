"""Information and dimensionality against inverse temperature."""

import numpy as np
from matplotlib.figure import Figure

from nsinfo.plot import canvas, legends, lettering
from nsinfo.plot.canvas import Several
from nsinfo.plot.palette import GREY, colour, line
from nsinfo.statistics.temperature import TemperatureCurve


def temperature(curves: Several[TemperatureCurve], *, fig: Figure | None = None) -> Figure:
    """Draw D_KL and d against β, with their errors, in two panels.

    A step in d marks the amount of data at which a parameter becomes constrained.

    Parameters
    ----------
    curves
        One result of `temperature_curve`, or a list or mapping of them.
    """
    named = canvas.by_name(curves, TemperatureCurve, "nsinfo.temperature_curve")
    labels = lettering.names(named) if len(named) > 1 else []
    width = canvas.page_width()
    if fig is None:
        height = max(22 * canvas.em(), 0.6 * width) + legends.height(labels, 0.8 * width)
        fig = canvas.new_figure(width, height)
    upper, lower = fig.subplots(2, sharex=True)
    betas = np.concatenate([curve.beta for curve in named.values()])
    for ax, total in ((upper, "D_KL"), (lower, "d")):
        drawn = False
        for i, curve in enumerate(named.values()):
            order = np.argsort(curve.beta)
            points = [(e.value, e.error) if e else (np.nan,) * 2 for e in getattr(curve, total)]
            beta, (value, error) = curve.beta[order], np.reshape(points, (-1, 2))[order].T
            ax.plot(beta, value, marker="o" if beta.size < 8 else "", markersize=2.5, **line(i))
            ax.fill_between(beta, value - error, value + error, fc=(colour(i), 0.2), linewidth=0)
            drawn |= bool(np.isfinite(value).any())
        if drawn:
            ax.axvline(1, color=GREY, linewidth=0.6, linestyle=":", zorder=0)
            ax.set_ylim(bottom=0)
        else:
            canvas.note(ax, f"The samples give no {total} at these temperatures.")
            ax.set_yticks([])
        ax.margins(x=0)
    positive = betas[betas > 0]
    if positive.size and positive.max() > 30 * positive.min():
        if positive.size == betas.size:
            lower.set_xscale("log")
        else:
            lower.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
        lower.minorticks_off()
    upper.set_ylabel(f"{lettering.notation('D_KL')} [nats]")
    lower.set(xlabel=r"inverse temperature $\beta$", ylabel="dimensionality $d$")
    fig.align_ylabels([upper, lower])
    legends.above(upper, list(zip(upper.lines, labels, strict=False)))
    return fig
