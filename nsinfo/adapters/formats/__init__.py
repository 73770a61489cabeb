"""Adapters for files."""

from dataclasses import replace
from pathlib import Path

from nsinfo.adapters.formats import dynesty, polychord
from nsinfo.base.errors import InputError
from nsinfo.run.record import Run


def read_path(path: str) -> Run:
    """Return the run at a path."""
    root = path.removesuffix(polychord.DEAD)
    if Path(root + polychord.DEAD).exists():
        return replace(polychord.read(root), name=Path(root).name)
    if Path(path).is_file():
        return replace(dynesty.read(Path(path)), name=Path(path).stem)
    raise InputError("no run found")
