"""PolyChord: ``ROOT_dead-birth.txt`` and the files beside it."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from nsinfo.adapters.paramnames import read_paramnames
from nsinfo.adapters.text import TextColumns, TextTable, parse_number, read_table, read_text
from nsinfo.base.errors import InputError
from nsinfo.base.types import Array, IntArray
from nsinfo.run.births import run_from_births
from nsinfo.run.likelihoods import LOG_ZERO
from nsinfo.run.nested import after_discards
from nsinfo.run.parameters import Parameters
from nsinfo.run.record import Run

DEAD = "_dead-birth.txt"
LIVE = "_phys_live-birth.txt"


def read(root: str) -> Run:
    """Read the run at `root`."""
    dead_path, live_path, names_path, info_path, stats_path = paths = [
        Path(root + ending) for ending in (DEAD, LIVE, ".paramnames", ".prior_info", ".stats")
    ]
    dead = read_table(dead_path)
    tables, dead_ends = [dead], dead.read([-2, -1])
    rows, ends = np.arange(len(dead)), dead_ends
    if live_path.exists() and len(live := read_table(live_path, may_be_empty=True)):
        if live.n_columns != dead.n_columns:
            raise InputError(
                f"{live_path.name} has {live.n_columns} columns and {dead_path.name} has "
                f"{dead.n_columns}; they are from different runs, so restore the pair"
            )
        live_ends = live.read([-2, -1])
        still_alive = _not_yet_dead(dead, dead_ends, live, live_ends)
        tables.append(live)
        rows = np.append(rows, len(dead) + still_alive)
        ends = np.vstack([dead_ends, live_ends[still_alive]])

    stats = read_text(stats_path) if stats_path.exists() else ""
    _refuse_truncated(stats, dead, rows.size)
    logL, births = ends.T
    parameters = _parameters(tables, names_path).take(rows)
    logzero = _logzero(logL, births)
    run = run_from_births(parameters, logL, births, logzero=logzero, forbidden_replaced=False)
    if info_path.exists():
        run = _with_discards(run, info_path)
    return replace(
        run,
        sampler="PolyChord",
        reported_logZ=_reported_logZ(stats, run.log_start),
        files=tuple(path for path in paths if path.exists()),
    ).noting(*(finding for table in tables for finding in table.findings))


def _not_yet_dead(dead: TextTable, dead_ends: Array, live: TextTable, live_ends: Array) -> IntArray:
    """Return the live rows that the dead file lacks; a finished run has them all in both."""
    late = np.flatnonzero(dead_ends[:, 0] >= live_ends[:, 0].min())
    seen = {(*dead_ends[row].tolist(), _first_word(dead.lines[row])) for row in late.tolist()}
    keys = zip(*live_ends.T.tolist(), map(_first_word, live.lines), strict=True)
    return np.flatnonzero([key not in seen for key in keys])


def _first_word(line: str) -> str:
    return line.split(None, 1)[0].upper().replace("D", "E")


def _logzero(logL: Array, births: Array) -> float:
    """Return the birth of prior draws, which is whatever the user set as PolyChord's logzero."""
    lowest = float(births.min())
    # A finite birth that is shared, and that no point ever had, is not a contour.
    is_setting = (births == lowest).sum() > 1 and not ((logL == lowest) & (births <= lowest)).any()
    return max(lowest, LOG_ZERO) if is_setting and lowest <= logL.min() else LOG_ZERO


def _parameters(tables: list[TextTable], names_path: Path) -> Parameters:
    values = TextColumns(tables, range(tables[0].n_columns - 2))
    if not names_path.exists():
        return Parameters.of(values)
    names, labels, derived = read_paramnames(names_path, values.shape[1])
    return Parameters.of(values, names, labels=labels, derived=derived)


def _with_discards(run: Run, path: Path) -> Run:
    # The file is appended to at every start, and ndiscarded counts all draws, kept ones too.
    pairs = re.findall(r"nprior\s*=\s*(\d+)\s+ndiscarded\s*=\s*(\d+)", read_text(path))
    kept, drawn = map(int, pairs[-1]) if pairs else (0, 0)
    if not 0 < kept <= drawn:
        raise InputError(
            f"{path.name} does not end with valid nprior and ndiscarded counts, which give the "
            "forbidden share of the prior; restore it, or remove it if nothing is forbidden"
        )
    return after_discards(run, math.log(kept / drawn), kept)


def _refuse_truncated(stats: str, dead: TextTable, n_rows: int) -> None:
    written = re.search(r"ndead:\s*(\d+)", stats)
    # A running job writes its files one after another, so they may be a little out of step.
    if written and n_rows < 0.9 * int(written[1]):
        raise InputError(
            f"{dead.path.name} is truncated: it has {len(dead)} rows where the .stats file counts "
            f"{written[1]} dead points; copy the file again"
        )


def _reported_logZ(stats: str, log_start: float) -> tuple[float, float] | None:
    number = r"([-+]?[\d.]+(?:[eEdD]?[-+]?\d+)?)"
    found = re.search(rf"log\(Z\)\s*=\s*{number}\s*\+/-\s*{number}", stats)
    return (parse_number(found[1]) + log_start, parse_number(found[2])) if found else None
