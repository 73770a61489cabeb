"""anesthetic's ``to_csv`` and ``to_hdf``, which BlackJAX's users also write."""

import csv
import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from nsinfo.adapters import hdf5
from nsinfo.adapters.formats.probes import existing
from nsinfo.adapters.frames import frame_run
from nsinfo.adapters.text import check_size, first_lines, truncated_line
from nsinfo.base.errors import InputError
from nsinfo.run.parameters import Parameters
from nsinfo.run.record import Run

LOOKS_FOR = "anesthetic, BlackJAX: ROOT.csv or ROOT.h5 with a logL column"
ENDINGS = (r"(?i:(?<=\.csv)|(?<=\.hdf5)|(?<=\.h5))",)

_SUFFIXES = (".csv", *hdf5.SUFFIXES)
_LOGL_COLUMN = re.compile(r"""(^|[,;\t])"?logL"?($|[,;\t])""")


def files(root: str) -> list[Path]:
    """Return the file that `root` names, with or without its suffix."""
    paths = existing(root, *([""] if root.lower().endswith(_SUFFIXES) else _SUFFIXES))
    return [path for path in paths if _is_frame(path)][:1]


def read(root: str) -> Run:
    """Read the frame at `root`."""
    path = files(root)[0]
    return _from_csv(path) if path.suffix.lower() == ".csv" else _from_hdf5(path)


def _is_frame(path: Path) -> bool:
    if path.suffix.lower() == ".csv":
        return any(map(_LOGL_COLUMN.search, first_lines(path, 2**16)[:1]))
    try:
        with hdf5.opened(path) as file:
            return bool(_frames(file))
    except InputError:
        return False


def _from_csv(path: Path) -> Run:
    import pandas as pd

    check_size(path)
    data, head = path.read_bytes(), first_lines(path)
    delimiter = max(",;\t", key=head[0].count)
    # Under the names may follow a row of labels, and one that names the index columns.
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.reader(file, delimiter=delimiter)
        names, extra, n_lines = next(row for row in rows if any(row)), [], rows.line_num
        for row in rows:
            if any(row) and row[0].strip() != "labels" and any(row[2:]):
                break
            extra, n_lines = [*extra, row] if any(row) else extra, rows.line_num
    labels = next((row for row in extra if row[0].strip() == "labels"), [])
    if any(row[1:2] == ["weights"] for row in extra):
        names[1] = "weights"

    last = data[data.rfind(b"\n") + 1 :]
    is_cut = (
        (bool(last)
        and last.count(delimiter.encode()) < len(names) - 1)
        or last.endswith(delimiter.encode())
    )
    try:
        frame = pd.read_csv(
            io.BytesIO(data[: -len(last)] if is_cut and b"\n" in data else data),
            sep=delimiter,
            decimal="," if delimiter == ";" and "," in head[-1] else ".",
            header=None,
            skiprows=n_lines,
            float_precision="round_trip",
            encoding_errors="replace",
            low_memory=False,
        ).dropna(how="all")
    except ValueError as error:
        raise InputError(
            f"{path.name} is empty of samples or damaged ({str(error).strip()}); save it again"
        ) from error
    if frame.shape[1] != len(names):
        raise InputError(
            f"{path.name} names {len(names)} columns but has {frame.shape[1]}; save it again"
        )
    run = _csv_run(frame, [name.strip() for name in names], labels, path)
    return run.noting(truncated_line(path)) if is_cut else run


def _csv_run(frame: Any, names: list[str], labels: list[str], path: Path) -> Run:
    import pandas as pd

    numbers = frame.apply(pd.to_numeric, errors="coerce")
    unreadable = numbers.isna() & frame.notna()
    # A column of nothing but words is no parameter; one with a few is damaged.
    is_text = (unreadable.any() & numbers.isna().all()).tolist()
    for column in np.flatnonzero(unreadable.any()).tolist():
        if names[column] and (not is_text[column] or names[column].startswith("logL")):
            raise InputError(
                f"the column {names[column]} of {path.name} holds "
                f"{frame[column][unreadable[column]].iloc[0]!r}, which is not a number; save it again"
            )
    kept = [i for i, name in enumerate(names) if name not in ("", "weights") and not is_text[i]]
    everything = Parameters.of(
        numbers.iloc[:, kept].to_numpy(dtype=float),
        [names[i] for i in kept],
        labels=[labels[i] if i < len(labels) else "" for i in kept],
    )
    weights = numbers[names.index("weights")].to_numpy(dtype=float) if "weights" in names else None
    index = np.arange(len(frame)) if names[0] else frame[0].to_numpy()
    return frame_run(everything, weights, index, None)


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
