"""anesthetic's ``to_csv`` and ``to_hdf``, which BlackJAX's users also write."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from nsinfo.adapters.conventions.frame_csv import read_csv
from nsinfo.adapters.conventions.frames import frame_run
from nsinfo.adapters.files import hdf5
from nsinfo.adapters.files.text import first_lines
from nsinfo.adapters.formats.probes import existing
from nsinfo.base.errors import InputError
from nsinfo.run.parameters import Parameters
from nsinfo.run.record import Run

LOOKS_FOR = "anesthetic, BlackJAX: ROOT.csv or ROOT.h5 with a logL column"
ENDINGS = (r"(?i:(?<=\.csv)|(?<=\.hdf5)|(?<=\.h5))",)

_SUFFIXES = (".csv", *hdf5.SUFFIXES)
_LOGL_COLUMN = re.compile(r"""(^|[,;\t]) *"?logL"? *($|[,;\t])""")


def files(root: str) -> list[Path]:
    """Return the file that `root` names, with or without its suffix."""
    paths = existing(root, *([""] if root.lower().endswith(_SUFFIXES) else _SUFFIXES))
    return [path for path in paths if _is_frame(path)][:1]


def read(root: str) -> Run:
    """Read the frame at `root`."""
    path = files(root)[0]
    return read_csv(path) if path.suffix.lower() == ".csv" else _from_hdf5(path)


def _is_frame(path: Path) -> bool:
    if path.suffix.lower() == ".csv":
        return any(map(_LOGL_COLUMN.search, first_lines(path, 2**16)[:1]))
    try:
        with hdf5.opened(path) as file:
            return bool(_frames(file))
    except InputError:
        return False


def _frames(file: Any) -> list[str]:
    return [key for key in file if "anesthetic_type" in getattr(file.get(key), "attrs", ())]


def _from_hdf5(path: Path) -> Run:
    """Read pandas' fixed layout directly, because pandas itself would unpickle parts of it."""
    with hdf5.opened(path) as file:
        group = file[(keys := _frames(file))[0]]
        if len(keys) > 1 or "axis0_variety" not in group.attrs or _is_pickled(group):
            raise InputError(
                f"{path.name} holds several frames, or one that could be read only by unpickling "
                "it; if you trust it, pass the samples that anesthetic.read_hdf returns"
            )
        values: dict[str, Any] = {}
        for block in range(int(group.attrs["nblocks"])):
            names = _levels(group, f"block{block}_items")[0]
            values.update(zip(names, hdf5.content(group[f"block{block}_values"]).T, strict=True))
        (names, *labels), (index, *weights) = _levels(group, "axis0"), _levels(group, "axis1")
        kind = str(hdf5.text(group.attrs["anesthetic_type"]))
        everything = Parameters.of(
            np.column_stack([values[name] for name in names]),
            names,
            labels=labels[0] if labels else None,
        )
    return frame_run(everything, np.array(weights[0]) if weights else None, np.array(index), kind)


def _is_pickled(group: Any) -> bool:
    return any("PSEUDOATOM" in node.attrs for node in group.values())


def _levels(group: Any, axis: str) -> list[list[Any]]:
    """Return the entries of an index, one list for each of its levels."""
    if hdf5.text(group.attrs[f"{axis}_variety"]) != "multi":
        return [list(hdf5.content(group[axis]))]
    levels = []
    for level in range(int(group.attrs[f"{axis}_nlevels"])):
        entries = [*hdf5.content(group[f"{axis}_level{level}"]), ""]
        levels.append([entries[code] for code in hdf5.content(group[f"{axis}_label{level}"])])
    return levels
