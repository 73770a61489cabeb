"""Find the runs that a pattern such as ``chains/{model}/{data}`` names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from nsinfo.adapters.formats import files_of, find_runs
from nsinfo.base.errors import InputError

_FIELD = re.compile(r"\{(\w*)\}")


def matches(pattern: str, base: Path, models: Sequence[str] = ()) -> Iterator[tuple[str, str, str]]:
    """Yield the model, the data and the path of each run. `models` limits what a model may be."""
    if set(_FIELD.findall(pattern)) != {"model", "data"}:
        raise InputError(f"the pattern {pattern!r} must hold {{model}} and {{data}}, and no more")
    path = Path(pattern).expanduser()
    start = Path(path.anchor) if path.is_absolute() else base
    choices = {"model": "|".join(map(re.escape, sorted(models, key=len)[::-1])) or ".+?"}
    yield from _walk(start, path.parts[path.is_absolute() :], {}, {"data": ".+?", **choices})


def _walk(
    folder: Path, parts: Sequence[str], known: Mapping[str, str], choices: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    if not parts:
        yield known["model"], known["data"], str(folder)
        return
    part, rest = parts[0], parts[1:]
    if set(_FIELD.findall(part)) <= set(known):
        filled = _FIELD.sub(lambda field: known[field[1]], part)
        yield from _walk(folder / filled, rest, known, choices)
        return
    if not folder.is_dir():
        return
    expression = _expression(part, known, choices)
    for name, path in _entries(folder, last=not rest, runs_only=part.endswith("}")):
        if found := expression.fullmatch(name):
            yield from _walk(path, rest, {**known, **found.groupdict()}, choices)


def _expression(part: str, known: Mapping[str, str], choices: Mapping[str, str]) -> re.Pattern[str]:
    pieces, seen = [], set()
    for position, piece in enumerate(_FIELD.split(part)):
        if position % 2 == 0 or piece in known:
            pieces.append(re.escape(known[piece] if position % 2 else piece))
        else:
            pieces.append(f"(?P={piece})" if piece in seen else f"(?P<{piece}>{choices[piece]})")
            seen.add(piece)
    return re.compile("".join(pieces))


def _entries(folder: Path, *, last: bool, runs_only: bool) -> list[tuple[str, Path]]:
    """Return what a part of the pattern may stand for in this folder, each with its name."""
    inside = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    if not last:
        return [(path.name, path) for path in inside if path.is_dir()]
    roots = [path for path in map(Path, find_runs(folder)) if path != folder]
    # A sampler's own subfolder, such as Cobaya's raw output, is part of a run already found.
    own = {file.parent for root in roots for file in files_of(str(root))}
    taken = {*own, *roots}
    folders = [path for path in inside if path.is_dir() and path not in taken]
    # Where each run has a folder, an empty one is a job that failed, and must show as such.
    beside_files = folder in own
    roots += [path for path in folders if not beside_files or files_of(str(path))]
    runs = [((p.stem if p.is_file() else p.name.rstrip("_-")), p) for p in roots]
    if runs_only:
        return runs
    return list({**dict(runs), **{path.name: path for path in inside}}.items())
