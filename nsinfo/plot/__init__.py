"""Figures for papers. Each draws a finished result, and neither shows nor saves it.

A figure of one panel takes ``ax=`` and returns the axes; one of several takes ``fig=`` and returns
the figure. Without these it makes a figure of the right size for the `style` in force.
"""

from nsinfo.plot.bars import information_bars
from nsinfo.plot.corner import tension_posteriors
from nsinfo.plot.curves import prior_posterior
from nsinfo.plot.diagnostics import insertion_indexes, live_points
from nsinfo.plot.evidence import evidence_decomposition, occam_plane
from nsinfo.plot.grid import heat_map
from nsinfo.plot.journals import JOURNALS, style
from nsinfo.plot.shannon import posterior_mass, shannon_information
from nsinfo.plot.significance import tension
from nsinfo.plot.tempering import temperature
from nsinfo.plot.triangle import information_triangle

__all__ = [
    "JOURNALS",
    "evidence_decomposition",
    "heat_map",
    "information_bars",
    "information_triangle",
    "insertion_indexes",
    "live_points",
    "occam_plane",
    "posterior_mass",
    "prior_posterior",
    "shannon_information",
    "style",
    "temperature",
    "tension",
    "tension_posteriors",
]
