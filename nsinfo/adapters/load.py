"""The one door through which every source becomes a `Run`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, Unpack

from nsinfo.adapters.formats import read_path
from nsinfo.adapters.objects import read_object
from nsinfo.adapters.options import LoadOptions, check_options, finished
from nsinfo.base.errors import InputError
from nsinfo.run.record import Run

Source: TypeAlias = Any
"""A `Run`, a path, a sampler or its results, or an anesthetic or getdist sample object."""

_BY_NAME = ("names", "labels", "prior")


def load(source: Source, **options: Unpack[LoadOptions]) -> Run:
    """Return the validated `Run` of any source, which is left unchanged.

    Parameters
    ----------
    source
        A `Run`; a sampler or its results; a mapping with the keys of dynesty's ``Results``; an
        anesthetic or getdist sample object; or the path of a chain root, one of its files or its
        folder.
    name : str, optional
        What tables and figures call the run.
    names : sequence or mapping, optional
        A name for each parameter, or a mapping from old names to new.
    labels : sequence or mapping, optional
        LaTeX labels: one for each parameter, or by name.
    prior : mapping, optional
        The prior that was sampled, where the source does not say: bounds ``(low, high)`` or a
        frozen scipy distribution for each name. To change the prior, use `reweight`.
    forbidden : {"zero", "prior"}, default "zero"
        Whether regions where logL is −inf count as zero likelihood within the declared prior, or
        are cut from the prior, which is then renormalised.
    allow_unfinished : bool, default False
        Accept a run that has not reached its posterior, with a serious finding.
    burn_in : float, optional
        The fraction of each MCMC chain to cut: by default 0.3, or more if the chain still drifts.
        It replaces an earlier cut. Other runs have no burn-in.

    Raises
    ------
    InputError
        If the source cannot give a right answer.
    """
    check_options(options)
    if isinstance(source, Run):
        chosen = any(value is not None and value is not False for value in options.values())
        return finished(source, options) if chosen else source
    if not isinstance(source, str | os.PathLike):
        return finished(read_object(source), options)
    path = os.fsdecode(source)
    try:
        return finished(read_path(path), options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error})") from error


def load_all(
    sources: Iterable[Source], *, strict: bool = True, **options: Unpack[LoadOptions]
) -> list[Run]:
    """Load several sources. Options by name go to the runs that have those parameters.

    If `strict`, a name that no run has is refused.
    """
    by_name: dict[str, Any] = {
        key: value for key in _BY_NAME if isinstance(value := options.get(key), Mapping)
    }
    common: Any = {key: value for key, value in options.items() if key not in by_name}
    runs = [load(source, **common) for source in sources]
    for key, given in by_name.items():
        known = dict.fromkeys(name for run in runs for name in run.names)
        if strict and (unknown := [name for name in given if name not in known]):
            raise InputError(f"no parameter is named {unknown[0]!r}; there are: {', '.join(known)}")
        for position, run in enumerate(runs):
            own: Any = {key: {name: given[name] for name in run.names if name in given} or None}
            runs[position] = load(run, **own)
    return runs
