"""What a grid file asks for: its runs, and the comparisons and tensions that they allow."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from nsinfo.adapters.files.text import read_text
from nsinfo.adapters.options import LoadOptions, check_options
from nsinfo.base.errors import InputError
from nsinfo.grids.patterns import matches
from nsinfo.run.prior import Prior

FORMAT = 1
MAX_RUNS = 100_000
MAX_TENSIONS = 200_000

_SETTINGS: Mapping[str, type | tuple[type, ...]] = {
    "format": int,
    "pattern": (str, list),
    "runs": dict,
    "models": list,
    "reference": str,
    "forbidden": str,
    "burn_in": (int, float),
    "prior": dict,
    "allow_unfinished": bool,
}


class Entry(NamedTuple):
    """One run of a grid."""

    model: str
    data: str
    path: str

    @property
    def datasets(self) -> frozenset[str]:
        """The datasets that ``+`` joins in `data`."""
        return frozenset(name.strip() for name in self.data.split("+"))


class Split(NamedTuple):
    """A joint run, and separate runs that together have each of its datasets once."""

    parts: tuple[Entry, ...]
    joint: Entry


@dataclass(frozen=True)
class Plan:
    """The runs of a grid, in order of model and then data, with each set of data spelt one way."""

    entries: tuple[Entry, ...]
    reference: str
    options: LoadOptions

    def comparisons(self) -> list[list[Entry]]:
        """Return the runs on each set of data that has several models, the reference first."""
        by_data: dict[str, list[Entry]] = {}
        for entry in sorted(self.entries, key=lambda entry: entry.model != self.reference):
            by_data.setdefault(entry.data, []).append(entry)
        return [group for group in by_data.values() if len(group) > 1]

    def tensions(self) -> list[Split]:
        """Return every way to split a joint run among other runs of its model."""
        starting: dict[tuple[str, str], list[Entry]] = {}
        for entry in self.entries:
            starting.setdefault((entry.model, min(entry.datasets)), []).append(entry)

        def covers(joint: Entry, left: frozenset[str]) -> Iterator[tuple[Entry, ...]]:
            if not left:
                yield ()
                return
            for part in starting.get((joint.model, min(left)), ()):
                if part != joint and (datasets := part.datasets) <= left:
                    yield from ((part, *rest) for rest in covers(joint, left - datasets))

        every = (Split(p, joint) for joint in self.entries for p in covers(joint, joint.datasets))
        splits = list(islice(every, MAX_TENSIONS + 1))
        if len(splits) > MAX_TENSIONS:
            raise InputError(f"the grid allows over {MAX_TENSIONS} tensions; split it in parts")
        return splits


def read_plan(path: Path) -> Plan:
    """Read a grid file. Its paths are relative to its own folder."""
    try:
        return plan_of(tomllib.loads(read_text(path)), path.absolute().parent)
    except tomllib.TOMLDecodeError as error:
        hint = 'put names that hold a + in quotes, as in "desi+sn" = "path"'
        raise InputError(f"{path} is not valid TOML ({error}); {hint}") from error
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from error


def plan_of(settings: Mapping[str, Any], base: Path) -> Plan:
    """Return the plan for the contents of a grid file."""
    _check(settings)
    models = settings.get("models", [])
    entries = _entries(settings, base, models)
    order = list(dict.fromkeys([*models, *sorted({entry.model for entry in entries})]))
    if absent := set(order) - {entry.model for entry in entries}:
        raise InputError(f"no run was found for the model {min(absent)!r}; check its name")
    usual = next((model for model in order if model.lower() in ("lcdm", "λcdm")), order[0])
    reference = settings.get("reference", models[0] if models else usual)
    if reference not in order:
        raise InputError(f"the reference {reference!r} is not among: {', '.join(order)}")

    rank = {model: position for position, model in enumerate(order)} | {reference: -1}
    entries.sort(key=lambda entry: (rank[entry.model], len(entry.datasets), entry.data))
    spelling: dict[frozenset[str], str] = {}
    entries = [e._replace(data=spelling.setdefault(e.datasets, e.data)) for e in entries]
    options: LoadOptions = {
        "forbidden": settings.get("forbidden"),
        "burn_in": settings.get("burn_in"),
        "allow_unfinished": settings.get("allow_unfinished", False),
    }
    if bounds := settings.get("prior"):
        options["prior"] = {name: Prior.of(pair).support() for name, pair in bounds.items()}
        if any(Prior.of(pair).family != "uniform" for pair in bounds.values()):
            raise InputError("a grid's prior takes bounds only, as in H0 = [20, 100]")
    check_options(options)
    return Plan(tuple(entries), reference, options)


def _check(settings: Mapping[str, Any]) -> None:
    for key, value in settings.items():
        if key not in _SETTINGS:
            raise InputError(f"there is no setting {key!r}; there are: {', '.join(_SETTINGS)}")
        all_text = not isinstance(value, list) or all(isinstance(item, str) for item in value)
        if not isinstance(value, _SETTINGS[key]) or not all_text:
            raise InputError(f"{key} cannot be {value!r}; see nsinfo grid --help for its form")
    if settings.get("format", FORMAT) != FORMAT:
        raise InputError(f"the grid file is of format {settings['format']}; upgrade nsinfo")
    for model, runs in settings.get("runs", {}).items():
        if not isinstance(runs, Mapping) or not all(
            isinstance(p, str | Path) for p in runs.values()
        ):
            raise InputError(
                f'[runs.{model}] must hold lines such as "desi+sn" = "path", with quotes around '
                "any name that has a dot"
            )


def _entries(settings: Mapping[str, Any], base: Path, models: list[str]) -> list[Entry]:
    patterns = settings.get("pattern", [])
    matched: list[Entry] = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        found = [Entry(*match) for match in islice(matches(pattern, base, models), MAX_RUNS + 1)]
        if not found:
            raise InputError(f"no run matches {pattern!r} in {base}; check the pattern")
        matched += found
    listed = [
        Entry(model, data, str(base / Path(path).expanduser()))
        for model, runs in settings.get("runs", {}).items()
        for data, path in runs.items()
    ]
    # A run named singly takes the place of what the pattern found.
    named = _by_cell(listed)
    entries = named | _by_cell([e for e in matched if (e.model, e.datasets) not in named])
    if not 0 < len(entries) <= MAX_RUNS:
        raise InputError(
            f"a grid needs 1 to {MAX_RUNS} runs; give a pattern, or [runs.MODEL] tables"
        )
    return list(entries.values())


def _by_cell(entries: list[Entry]) -> dict[tuple[str, frozenset[str]], Entry]:
    cells: dict[tuple[str, frozenset[str]], Entry] = {}
    for entry in entries:
        if "" in entry.datasets or len(entry.datasets) <= entry.data.count("+"):
            raise InputError(f"{entry.data!r} has an empty or repeated dataset; rename it")
        if (other := cells.setdefault((entry.model, entry.datasets), entry)).path != entry.path:
            raise InputError(
                f"{other.path} and {entry.path} are both {entry.model} on {entry.data}; choose "
                f"one under [runs.{entry.model}]"
            )
    return cells
