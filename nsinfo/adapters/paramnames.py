"""GetDist's ``.paramnames`` files, which several samplers write."""

from pathlib import Path
from typing import NamedTuple

from nsinfo.adapters.text import read_text
from nsinfo.base.errors import InputError


class ParamNames(NamedTuple):
    """Names in column order, their labels, and those marked as derived."""

    names: list[str]
    labels: dict[str, str]
    derived: list[str]


def read_paramnames(path: Path, n_columns: int) -> ParamNames:
    """Read lines of ``name[*] label``, which must describe `n_columns` columns."""
    found = ParamNames([], {}, [])
    for line in read_text(path).splitlines():
        if not (words := line.partition("#")[0].split(None, 1)):
            continue
        name = words[0].removesuffix("*")
        found.names.append(name)
        if words[0].endswith("*"):
            found.derived.append(name)
        if len(words) > 1:
            found.labels[name] = words[1].strip()
    if len(found.names) != n_columns:
        raise InputError(
            f"{path.name} names {len(found.names)} parameters but the samples have {n_columns}; "
            "the files are from different runs or columns are missing, so restore or remove it"
        )
    return found
