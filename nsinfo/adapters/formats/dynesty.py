"""dynesty: results saved as ``.npz`` or pickled, and checkpoints."""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nsinfo.adapters.inert_pickle import Inert, read_pickle
from nsinfo.adapters.objects.dynesty import KEYS, read_results, results_of_sampler
from nsinfo.adapters.text import MAX_BYTES, check_size
from nsinfo.base.errors import InputError
from nsinfo.run.record import Run


def read(path: Path) -> Run:
    """Read an ``.npz`` archive or a pickle."""
    results = _from_npz(path) if path.suffix.lower() == ".npz" else _from_pickle(path)
    return replace(read_results(results), files=(path,))


def _from_npz(path: Path) -> Mapping[str, Any]:
    check_size(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
        with np.load(path, allow_pickle=False) as arrays:
            return {key: arrays[key] for key in KEYS if key in arrays}
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        raise InputError(
            f"the archive is empty, truncated or unreadable ({error}); save it again with "
            "numpy.savez(path, **results.asdict())"
        ) from error


def _from_pickle(path: Path) -> Mapping[str, Any]:
    content = read_pickle(path)
    if isinstance(content, dict):
        content = content.get("sampler", content)
    if isinstance(content, dict):
        return content
    if isinstance(content, Inert) and hasattr(content, "saved_run"):
        return results_of_sampler(content)
    if isinstance(content, Inert) and hasattr(content, "logl"):
        return vars(content)
    raise InputError(
        f"the pickle holds a {getattr(content, 'pickled_name', type(content).__name__)}, not "
        "dynesty's Results or checkpoint; unpickle it yourself and pass nsinfo the object"
    )
