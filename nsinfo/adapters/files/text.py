"""Tables of numbers in text files, as samplers write them and as people then save them."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nsinfo.adapters.files.fields import Bytes, scan
from nsinfo.base.errors import InputError
from nsinfo.base.findings import Finding
from nsinfo.base.types import Array, IntArray
from nsinfo.run.parameters import Deferred

MAX_BYTES = 4 * 2**30
MAX_SETTINGS_BYTES = 16 * 2**20
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+|[-+]\d{3})?"

# Fortran writes 1.0D+03, and drops the letter from 1.0-100.
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])(?:[dD](?=[+-]?\d)|(?=[+-]\d{3}\b))")
_ROWS_COMPARED = 50
_HEAD_BYTES = 2**18
_ROWS_AT_ONCE = 4096


def check_size(path: Path, limit: int = MAX_BYTES) -> None:
    """Refuse a file that is too large, or that is not an ordinary file."""
    if not path.is_file():
        raise InputError(f"{path.name} is missing, or is not an ordinary file")
    if (size := path.stat().st_size) >= limit:
        raise InputError(
            f"{path.name} has {_amount(size)}, past the limit of {_amount(limit)} for such a "
            "file; read the columns that you need yourself and use nsinfo.from_arrays"
        )


def read_text(path: Path) -> str:
    """Return the text of a file of names or settings."""
    check_size(path, MAX_SETTINGS_BYTES)
    return path.read_text(encoding="utf-8-sig", errors="replace")


def first_lines(path: Path, n_bytes: int = _HEAD_BYTES) -> list[str]:
    """Return the first lines that are not blank, to tell one format from another."""
    with path.open("rb") as file:
        head = file.read(n_bytes).decode("utf-8-sig", "replace")
    return [line.strip() for line in head.splitlines() if line.strip()]


def parse_number(word: str) -> float:
    """Return one number, in Python's or Fortran's spelling. Raises ValueError otherwise."""
    return float(_FORTRAN_EXPONENT.sub("e", word))


def is_number(word: str) -> bool:
    """Say whether `parse_number` takes this word."""
    try:
        parse_number(word)
    except ValueError:
        return False
    return True


def truncated_line(path: Path) -> Finding:
    """Say that an incomplete last line was dropped."""
    message = (
        f"The last line of {path.name} is cut short, as by a job that is still running, and "
        "was dropped. Read the run again when the job has ended."
    )
    return Finding("truncated-line", message)


@dataclass(frozen=True, eq=False)
class TextTable:
    """Rows of whitespace-separated numbers, parsed only as far as they are asked for.

    Attributes
    ----------
    starts, ends
        Where in `data` each field starts (rows × columns), and where each row ends.
    comments
        The lines that start with ``#``, in order, wherever they stand.
    heading
        A first line of words that lacks its ``#``, if there is one.
    findings
        Reports a last line that was cut short and dropped.
    """

    path: Path
    data: Bytes = field(repr=False)
    starts: NDArray[np.uint32]
    ends: IntArray
    comments: list[str]
    heading: str | None = None
    findings: tuple[Finding, ...] = ()

    def __len__(self) -> int:
        return self.ends.size

    @property
    def n_columns(self) -> int:
        """The number of fields in each row."""
        return int(self.starts.shape[1])

    def column_names(self) -> list[str]:
        """Return the words of the heading or the first comment, whatever their number."""
        return (self.heading or (self.comments or [""])[0]).lstrip("#").split()

    def read(self, columns: Sequence[int], rows: IntArray | None = None) -> Array:
        """Parse some columns, of all rows or some. Negative columns count from the right."""
        rows = np.arange(len(self)) if rows is None else rows
        values = np.empty((rows.size, len(columns)))
        if not values.size:
            return values
        if not all(-self.n_columns <= column < self.n_columns for column in columns):
            raise InputError(
                f"{self.path.name} has only {self.n_columns} columns, too few for its format; "
                "restore the sampler's own file, with spaces or tabs between its columns"
            )
        wanted = [column % self.n_columns for column in columns]
        first, after = min(wanted), max(wanted) + 1
        begins = self.starts[rows, first]
        ends = self.starts[rows, after] if after < self.n_columns else self.ends[rows]
        data = self.data.data
        for at in range(0, rows.size, _ROWS_AT_ONCE):
            part = slice(at, at + _ROWS_AT_ONCE)
            spans = zip(begins[part].tolist(), ends[part].tolist(), strict=True)
            lines = [str(data[begin:end], "utf-8", "replace") for begin, end in spans]
            values[part] = self._parse(lines, [c - first for c in wanted], begins[part])
        return values

    def _parse(self, lines: list[str], columns: list[int], begins: NDArray[np.uint32]) -> Array:
        try:
            return np.loadtxt(lines, usecols=columns, ndmin=2, comments=None)
        except ValueError:
            lines = [_FORTRAN_EXPONENT.sub("e", line) for line in lines]
        try:
            return np.loadtxt(lines, usecols=columns, ndmin=2, comments=None)
        except ValueError as error:
            bad = ((i, w) for i, line in enumerate(lines) for w in line.split() if not is_number(w))
            row, word = next(bad, (0, lines[0]))
            raise InputError(
                f"line {_line_number(self.data, int(begins[row]))} of {self.path.name} holds "
                f"{word[:40]!r}, which is not a number; restore the file that the sampler wrote, "
                "with decimal points and spaces between columns"
            ) from error


class TextColumns(Deferred):
    """Some columns of one table, or of several laid end to end, for `Parameters.of`."""

    def __init__(self, tables: Sequence[TextTable], columns: Sequence[int]) -> None:
        self._tables, self._columns = tuple(tables), tuple(columns)
        self.shape = (sum(map(len, tables)), len(columns))

    def __getitem__(self, rows: IntArray, /) -> Array:
        if len(self._tables) == 1:
            return self._tables[0].read(self._columns, rows)
        values = np.empty((rows.size, len(self._columns)))
        start = 0
        for table in self._tables:
            inside = (rows >= start) & (rows < start + len(table))
            values[inside] = table.read(self._columns, rows[inside] - start)
            start += len(table)
        return values

    def whole(self) -> Array:
        """Parse every row."""
        return self[np.arange(self.shape[0])]

    def subset(self, columns: Sequence[int]) -> "TextColumns":
        """Return some of these columns, still without parsing them."""
        return TextColumns(self._tables, [self._columns[column] for column in columns])


def read_table(path: Path, *, may_be_empty: bool = False) -> TextTable:
    """Read a table, checking that its rows are all as long."""
    check_size(path)
    # numpy asks for huge pages, which makes this three times as fast as reading bytes.
    data = np.fromfile(path, np.uint8)
    data = data[3:] if data[:3].tobytes() == codecs.BOM_UTF8 else data
    starts, counts, ends = scan(data)
    first = np.cumsum(counts) - counts

    def text(line: int) -> str:
        return data[starts[first[line]] : ends[line]].tobytes().decode("utf-8", "replace").strip()

    is_comment = data[starts[first]] == ord("#")
    comments = [text(line) for line in np.flatnonzero(is_comment).tolist()]
    rows, heading = np.flatnonzero(~is_comment), None
    if rows.size and not any(map(is_number, text(rows[0]).split())):
        if "\0" in text(rows[0]):
            raise InputError(f"{path.name} is not plain text; save it as UTF-8, not as UTF-16")
        heading, rows = text(rows[0]), rows[1:]

    findings: tuple[Finding, ...] = ()
    last = [text(row) for row in rows[-1 - _ROWS_COMPARED :]]
    if rows.size > 1 and _is_cut_short(last, ends[rows[-1]] == len(data) and data[-1] > 32):
        rows, findings = rows[:-1], (truncated_line(path),)
    if not rows.size and not may_be_empty:
        raise InputError(
            f"{path.name} is empty of samples; check that the sampler ran and wrote it"
        )
    n_columns = int(counts[rows[0]]) if rows.size else 0
    if (ragged := rows[counts[rows] != n_columns]).size:
        raise InputError(
            f"line {_line_number(data, ends[ragged[0]])} of {path.name} has {counts[ragged[0]]} "
            f"columns where line {_line_number(data, ends[rows[0]])} has {n_columns}; the file "
            "is damaged, so restore it or mend that line"
        )
    if rows.size < counts.size:
        is_row = np.zeros(counts.size, bool)
        is_row[rows] = True
        starts = starts[np.repeat(is_row, counts)]
    starts = starts.reshape(rows.size, n_columns)
    return TextTable(path, data, starts, ends[rows], comments, heading, findings)


def _is_cut_short(lines: list[str], ends_mid_line: bool) -> bool:
    *before, words = (line.lower().split() for line in lines)
    if len(words) < len(before[-1]):
        return True
    if not ends_mid_line:
        return False
    # The cut may fall inside the last number, and leave another that is valid.
    endings, ending = [row[-1].lstrip("-") for row in before], words[-1].lstrip("-")
    widths = set(map(len, endings))
    leeway = 0 if len(widths) == 1 and len(before) > 3 else 2
    exponent_digits = min(len(word.partition("e")[2]) for word in endings[-3:])
    return (
        not is_number(ending)
        or len(ending) < min(widths) - leeway
        or len(ending.partition("e")[2]) < min(exponent_digits, 3)
    )


def _line_number(data: Bytes, offset: int) -> int:
    return int(np.count_nonzero(data[:offset] == ord("\n"))) + 1


def _amount(n_bytes: int) -> str:
    return f"{n_bytes / 2**30:.3g} GiB" if n_bytes >= 2**30 else f"{n_bytes / 2**20:.0f} MiB"
