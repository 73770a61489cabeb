"""From runs to a folder with a page, figures, tables and every number."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from nsinfo.adapters.load import Source, load, load_all
from nsinfo.adapters.options import LoadOptions
from nsinfo.base.errors import InputError, NsinfoWarning
from nsinfo.base.findings import Finding, warn_serious, worst_first
from nsinfo.base.result import plain
from nsinfo.base.types import RNGLike
from nsinfo.plot.journals import Journal, widths_of
from nsinfo.reports.folder import check_folder, write_folder
from nsinfo.reports.page import PAGE, Section, render
from nsinfo.reports.provenance import provenance
from nsinfo.reports.sections import comparison_section, run_sections, tension_section
from nsinfo.reports.study import RunStudy, study
from nsinfo.run.record import Run
from nsinfo.statistics.compare import compare
from nsinfo.statistics.comparison import Comparison
from nsinfo.statistics.profile import distinct_names
from nsinfo.statistics.tension import Tension, tension

RESULTS = "results.json"
_FORMAT = 1
_MAX_RUNS = 100


def report(
    *sources: Source,
    joint: Source = None,
    output: str | os.PathLike[str],
    journal: Journal = "MNRAS",
    title: str | None = None,
    reference: str | None = None,
    d: float | None = None,
    prior_samples: Source = None,
    n_draws: int = 1000,
    rng: RNGLike = None,
    **options: Unpack[LoadOptions],
) -> Path:
    """Write a report, and return the path of its page.

    The folder gets one self-contained HTML page, each figure as PDF, each table as LaTeX and CSV,
    and results.json, with every number, the versions, the seed and the inputs' checksums. A piece
    that a run cannot give is a stated gap.

    Parameters
    ----------
    *sources
        Runs, or one list of them, or one mapping from names to them. Several are models to
        compare or, with `joint`, datasets.
    joint
        The run on all the datasets together, which makes this a report on their tension.
    output
        The folder. An earlier report in it is replaced, and nothing else is touched.
    journal
        The figures' widths, as for `nsinfo.plot.style`.
    title
        The page's heading.
    reference, d
        As for `compare` and `tension`.
    prior_samples
        A chain of the prior alone, for the information per parameter of MCMC chains.
    n_draws, rng, **options
        As for `analyze`. The options apply to every run.

    Raises
    ------
    InputError
        If a run cannot be loaded, the runs cannot be set side by side, or a file that nsinfo did
        not write is in the way. An earlier report is then left whole.
    """
    prepare(output, journal)
    runs = _named_runs(sources, joint, options)
    if (d is not None and joint is None) or (reference is not None and joint is not None):
        raise InputError("d goes with a joint run (--joint), and a reference model without one")
    prior = None if prior_samples is None else load(prior_samples)
    seed, names = seed_of(rng), [run.name for run in runs]
    between: Comparison | Tension | None = None
    with warnings.catch_warnings():
        # Each is given once, at the end.
        warnings.simplefilter("ignore", NsinfoWarning)
        if joint is not None:
            between = tension(*runs[:-1], joint=runs[-1], d=d, n_draws=n_draws, rng=seed)
        elif len(runs) > 1 or reference is not None:
            between = compare(runs, reference=reference, n_draws=n_draws, rng=seed)
        studies = [study(run, n_draws=n_draws, seed=seed, prior=prior) for run in runs]
    if title is None and isinstance(between, Tension):
        title = f"Tension: {between.name}"
    elif title is None:
        title = "Models: " * (len(runs) > 1) + ", ".join(names[:6]) + ", …" * (len(runs) > 6)
    results = [] if between is None else [between]
    page = write_report(output, title, studies, results, journal=journal, seed=seed, prior=prior)
    warn_serious(findings_of(studies, results))
    return page


def prepare(output: str | os.PathLike[str], journal: Journal) -> None:
    """Refuse a folder or a journal that will not do, before the runs are read."""
    if not isinstance(output, str | os.PathLike) or not os.fspath(output):
        raise InputError("output (-o) must name a folder")
    widths_of(journal)
    check_folder(Path(output).expanduser(), [PAGE, RESULTS])


def seed_of(rng: RNGLike) -> int:
    """Return the one number that stands for `rng` throughout a report, and that it records."""
    if rng is None or isinstance(rng, int | np.integer):
        return int(rng or 0)
    return int(np.random.default_rng(rng).integers(2**53))


def write_report(
    output: str | os.PathLike[str],
    title: str,
    studies: Sequence[RunStudy],
    between: Sequence[Comparison | Tension] = (),
    *,
    journal: Journal = "MNRAS",
    seed: int = 0,
    prior: Run | None = None,
) -> Path:
    """Write the page on these runs, and on a comparison, a tension or one of each."""
    sections: list[Section] = []
    results: dict[str, Any] = {"comparison": None, "tension": None}
    for result in between:
        if isinstance(result, Tension):
            sections.append(tension_section(result))
            results["tension"] = result
        else:
            sections.append(comparison_section(result))
            results["comparison"] = result
    findings = findings_of(studies, between)
    record = {
        "format": _FORMAT,
        "title": title,
        "seed": seed,
        "n_draws": studies[0].summary.d.draws.size,
        **provenance([one.run for one in studies], prior),
        "findings": findings,
        **results,
        "runs": {one.run.name: one for one in studies},
    }
    sections += run_sections(studies)
    files = render(title, findings, sections, journal=journal, links=[RESULTS])
    files[RESULTS] = json.dumps(plain(record), allow_nan=False, indent=1).encode()
    directory = Path(output).expanduser()
    write_folder(directory, files)
    return directory / PAGE


def findings_of(
    studies: Sequence[RunStudy], between: Sequence[Comparison | Tension]
) -> tuple[Finding, ...]:
    """Return every finding of a report once, the worst first, naming the runs that it concerns."""
    subjects: dict[Finding, list[str]] = {}
    for one in studies:
        for finding in one.findings:
            subjects.setdefault(finding, []).append(one.run.name)
    carried = {finding.about(name) for finding, names in subjects.items() for name in names}
    shared = [f for result in between for f in result.findings if f not in carried]
    return worst_first([*shared, *(f.about(", ".join(names)) for f, names in subjects.items())])


def _named_runs(sources: Sequence[Source], joint: Source, options: LoadOptions) -> list[Run]:
    given: list[str] = []
    if len(sources) == 1 and isinstance(sources[0], list | tuple):
        sources = sources[0]
    # dynesty's results can be a mapping too, but of arrays.
    elif len(sources) == 1 and isinstance(sources[0], Mapping) and "logl" not in sources[0]:
        given, sources = list(map(str, sources[0])), list(sources[0].values())
    if not 0 < len(sources) <= _MAX_RUNS:
        raise InputError(f"a report takes 1 to {_MAX_RUNS} runs; nsinfo grid takes more")
    runs = load_all((*sources, *([] if joint is None else [joint])), **options)
    defaults = [f"run {i + 1}" for i in range(len(sources))] + ["joint"] * (joint is not None)
    names = distinct_names(runs, defaults)
    names[: len(given)] = given
    if given and joint is not None:
        names[-1] = runs[-1].name if runs[-1].name not in ("", *given) else "+".join(given)
    if len(set(names)) < len(names) or not all(names):
        raise InputError("give each run a name of its own")
    return [run.called(name) for run, name in zip(runs, names, strict=True)]
