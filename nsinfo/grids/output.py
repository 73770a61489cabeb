"""A grid as files: a page, tidy tables, the tables and heat maps of a paper, and JSON."""

import gc
import json
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

from nsinfo.base.estimate import Estimate
from nsinfo.base.table import Cell, Table
from nsinfo.base.version import __version__
from nsinfo.grids.result import Grid
from nsinfo.plot import heat_map
from nsinfo.plot.journals import Journal
from nsinfo.reports.page import Section, render

FORMAT = 1
RESULTS = "results.json"
_ROWS_A_PAGE, _COLUMNS_A_PAGE = 40, 10

_Cells = Mapping[tuple[str, str], Estimate | None]


def grid_files(grid: Grid, settings: Mapping[str, Any], journal: Journal) -> dict[str, bytes]:
    """Return the grid's files by name. `settings` are recorded in the JSON."""
    record = {"format": FORMAT, "nsinfo": __version__, **settings}
    # First, so that the figures can reuse its memory.
    results = json.dumps(record | grid.to_dict(), allow_nan=False).encode()
    sections = []
    if grid.tensions:
        caption = "Tension in sigma; framed cells pass the look-elsewhere threshold"
        tidy = ("tensions", grid.tension_table())
        sections.append(_section(grid, grid.sigmas, "sigma", caption, tidy, grid.reading))
    if grid.comparisons:
        caption = f"logB against {grid.reference}; positive favours the model of the column"
        reading = f"{'' if grid.tensions else grid.reading} Bayes factors depend on the priors."
        tidy = ("comparisons", grid.comparison_table())
        sections.append(_section(grid, grid.bayes_factors, "logB", caption, tidy, reading))
    sections.append(Section("Runs", tables=[("runs", grid.table())]))
    files = render("Models and datasets", grid.findings, sections, journal=journal, links=[RESULTS])
    return files | {RESULTS: results}


def _section(
    grid: Grid,
    cells: _Cells,
    quantity: Literal["sigma", "logB"],
    caption: str,
    tidy: tuple[str, Table],
    reading: str,
) -> Section:
    threshold = grid.threshold if quantity == "sigma" else None
    pages = _pages(cells)
    tables, figures = [], []
    for number, page in enumerate(pages, 1):
        stem = quantity if len(pages) == 1 else f"{quantity}-{number}"
        part = "" if len(pages) == 1 else f" (part {number} of {len(pages)})"
        draw = partial(_heat_map, page, quantity=quantity, threshold=threshold)
        figures.append((stem, f"{caption}{part}.", draw))
        tables.append((stem, _matrix(page, f"{quantity}{part}")))
    return Section(tidy[1].title, reading.strip(), [*tables, tidy], figures)


def _heat_map(cells: _Cells, **options: Any) -> Any:
    # Figures are full of cycles, so a large grid would otherwise keep all its earlier maps.
    gc.collect()
    return heat_map(cells, **options)


def _pages(cells: _Cells) -> list[_Cells]:
    rows, columns = (
        {name: i for i, name in enumerate(dict.fromkeys(key[axis] for key in cells))}
        for axis in (0, 1)
    )
    pages: dict[tuple[int, int], dict[tuple[str, str], Estimate | None]] = {}
    for row, column in sorted(cells, key=lambda key: (columns[key[1]], rows[key[0]])):
        place = (columns[column] // _COLUMNS_A_PAGE, rows[row] // _ROWS_A_PAGE)
        pages.setdefault(place, {})[row, column] = cells[row, column]
    return [pages[place] for place in sorted(pages)]


def _matrix(cells: _Cells, title: str) -> Table:
    rows, columns = (list(dict.fromkeys(key[axis] for key in cells)) for axis in (0, 1))
    body: list[list[Cell]] = [[row, *(cells.get((row, c)) for c in columns)] for row in rows]
    return Table(["data", *columns], body, title)
