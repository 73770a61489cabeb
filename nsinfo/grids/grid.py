"""From a grid file to every comparison and tension that its runs allow."""

import os
import sys
import tempfile
from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from nsinfo.base.errors import InputError
from nsinfo.base.findings import warn_serious
from nsinfo.base.types import RNGLike
from nsinfo.grids import cells
from nsinfo.grids.plan import Entry, Plan, plan_of, read_plan
from nsinfo.grids.result import Grid, overview
from nsinfo.grids.store import Store, key_of
from nsinfo.grids.workers import Job, on_executor, on_local_processes
from nsinfo.reports.folder import check_folder, write_folder
from nsinfo.statistics.draws import check_n_draws
from nsinfo.statistics.profile import Profile

CACHE = ".nsinfo-cache"
_ALWAYS_WRITTEN = ("report.html", "results.json", "runs.csv", "runs.tex")


def grid(
    file: str | os.PathLike[str] | Mapping[str, Any],
    output: str | os.PathLike[str] | None = None,
    *,
    executor: Executor | None = None,
    workers: int | None = None,
    journal: str = "MNRAS",
    progress: bool = True,
    n_draws: int = 1000,
    rng: RNGLike = None,
) -> Grid:
    """Compute every model comparison and tension among a grid of runs.

    Each run is read once. One that fails costs only its own cells, which say why, and makes
    ``ok`` false. The numbers do not depend on the executor or on the order of the runs.

    Parameters
    ----------
    file
        A TOML file that names the runs, or a mapping with its contents.
    output
        The folder for the page, tables, heat maps and JSON. Reduced runs are kept there, so that
        an interrupted grid resumes and only changed files are read again.
    executor
        Where to reduce the runs, such as a Dask client's ``get_executor(pure=False)``. By default
        `workers` local processes, one for each core.
    journal
        Whose page widths the figures take.
    progress
        Show a progress bar on standard error.
    n_draws, rng
        As for `analyze`. A grid resumes only with the same seed.
    """
    check_n_draws(n_draws)
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    plan = plan_of(file, Path.cwd()) if isinstance(file, Mapping) else read_plan(Path(file))
    splits = plan.tensions()
    seed = rng if rng is None or isinstance(rng, int) else _drawn_seed(rng)
    folder = None if output is None else Path(output).expanduser()
    if folder is not None:
        from nsinfo.plot import style

        with style(journal):  # refuses an unknown journal now, not after the work
            check_folder(folder, _ALWAYS_WRITTEN)

    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory()) if folder is None else folder
        store = Store(Path(scratch) / CACHE)
        keys = {e: key_of(e.path, [plan.options, int(n_draws), seed]) for e in plan.entries}
        jobs = {key: Job(entry.path, plan.options, n_draws, seed) for entry, key in keys.items()}
        todo = {key: job for key, job in jobs.items() if not store.has(key)}
        failures = _reduce(todo, len(jobs), store, executor, workers, progress)

        def reduced(entry: Entry) -> Profile:
            if keys[entry] in failures:
                raise InputError(failures[keys[entry]])
            return store.get(keys[entry])

        tensions = tuple(cells.tension_row(split, reduced) for split in splits)
        result = _assemble(plan, reduced, tensions, len(jobs) - len(todo))
        store.keep_only(jobs)

    if folder is not None:
        from nsinfo.grids.output import grid_files

        settings = {"n_draws": int(n_draws), "seed": seed, **plan.options}
        settings["inputs"] = [entry._asdict() for entry in plan.entries]
        write_folder(folder, grid_files(result, settings, journal))
    warn_serious(result.findings)
    return result


def _drawn_seed(rng: RNGLike) -> int:
    """Return one number to send to every worker, since a generator cannot be shared."""
    return int(rng if isinstance(rng, np.integer) else np.random.default_rng(rng).integers(2**63))


def _reduce(
    todo: Mapping[str, Job],
    total: int,
    store: Store,
    executor: Executor | None,
    workers: int | None,
    progress: bool,
) -> dict[str, str]:
    """Reduce the runs into the store, and return the failures' reasons by key."""
    failures = {}
    outcomes = on_executor(todo, executor) if executor else on_local_processes(todo, workers)
    for key, outcome in tqdm(
        outcomes,
        "Reading runs",
        total,
        initial=total - len(todo),
        unit="run",
        disable=not progress,
        # A batch job's log keeps every update.
        mininterval=0.1 if sys.stderr.isatty() else 30,
    ):
        if isinstance(outcome, str):
            failures[key] = outcome
        else:
            store.put(key, outcome)
    return failures


def _assemble(
    plan: Plan, reduced: cells.Reduced, tensions: tuple[cells.Row, ...], n_reused: int
) -> Grid:
    runs = tuple(cells.run_row(entry, reduced) for entry in plan.entries)
    groups = (cells.comparison_rows(group, reduced) for group in plan.comparisons())
    comparisons = tuple(row for rows in groups for row in rows)
    findings = overview(runs, [*comparisons, *tensions])
    return Grid(runs, comparisons, tensions, plan.reference, n_reused, findings)
