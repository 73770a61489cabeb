"""What it takes to make a report again: versions and the checksums of its inputs."""

import hashlib
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nsinfo.base.version import __version__
from nsinfo.run.record import Run

_LIBRARIES = ("numpy", "scipy", "matplotlib")


def provenance(runs: Sequence[Run], prior: Run | None = None) -> dict[str, Any]:
    """Return the versions in use, and the files and settings of each run and a prior chain."""
    versions = {"nsinfo": __version__, "python": platform.python_version()}
    return {
        "versions": versions | {library: version(library) for library in _LIBRARIES},
        "inputs": {run.name: _input(run) for run in runs},
        "prior_samples": None if prior is None else _input(prior),
    }


def _input(run: Run) -> dict[str, Any]:
    # Also for runs that came from memory, and after every choice made on loading.
    numbers = hashlib.sha256()
    for array in (run.logL, run.log_prior_weights, run.samples):
        numbers.update(array.tobytes())
    return {
        "sampler": run.sampler,
        "kind": run.kind,
        "rows": len(run),
        "forbidden": run.forbidden,
        "beta": run.beta,
        "sha256": numbers.hexdigest(),
        # Reports are passed on, so they name the files and not the user's folders.
        "files": [{"name": path.name, "sha256": _checksum(path)} for path in run.files],
    }


def _checksum(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # a run outlives the files that it was loaded from
        return None
