"""Figures for papers. Each draws a finished result, and neither shows nor saves it."""

from nsinfo.plot.grid import heat_map
from nsinfo.plot.journals import JOURNALS, style

__all__ = ["JOURNALS", "heat_map", "style"]
