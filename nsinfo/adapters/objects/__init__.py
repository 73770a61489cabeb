"""Adapters for objects in memory.

Each module has ``accepts(source) -> bool``, which must not import its library, and
``read(source) -> Run``.
"""

from importlib import import_module
from typing import Any

from nsinfo.base.errors import InputError
from nsinfo.run.record import Run

# Tried in order; dynesty comes last because it takes any mapping.
_ADAPTERS = ("anesthetic_mcmc", "anesthetic", "getdist", "nautilus", "ultranest", "dynesty")


def comes_from(source: Any, package: str) -> bool:
    """Say whether the object's class, or one that it inherits from, is defined in `package`."""
    return any(cls.__module__.partition(".")[0] == package for cls in type(source).__mro__)


def read_object(source: Any) -> Run:
    """Return the run held by a sampler, its results or a sample object."""
    for name in _ADAPTERS:
        adapter = import_module(f"{__name__}.{name}")
        if adapter.accepts(source):
            run: Run = adapter.read(source)
            return run
    libraries = sorted({name.partition("_")[0] for name in _ADAPTERS})
    raise InputError(
        f"an object of type {type(source).__name__} is not a run; pass a path, or a sampler, "
        f"results or samples of {', '.join(libraries)}, or use nsinfo.from_arrays"
    )
