"""Tables of numbers in text files, as samplers write them and as people then save them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nsinfo.base.errors import InputError
from nsinfo.base.findings import Finding
from nsinfo.base.types import Array, IntArray
from nsinfo.run.parameters import Deferred

MAX_BYTES = 4 * 2**30

# Fortran writes 1.0D+03, and drops the letter from 1.0-100.
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])(?:[dD](?=[+-]?\d)|(?=[+-]\d{3}\b))")
_ROWS_COMPARED = 50


def check_size(path: Path) -> None:
    """Refuse a file that is too large, or that is not an ordinary file."""
    if not path.is_file():
        raise InputError(f"{path.name} is missing, or is not an ordinary file")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(
            f"{path.name} has {size / 2**30:.1f} GiB, more than the limit of {MAX_BYTES >> 30} GiB "
            "for one file; read the columns that you need yourself and use nsinfo.from_arrays"
        )


def read_text(path: Path) -> str:
    """Return a file's text."""
    check_size(path)
    return path.read_text(encoding="utf-8-sig", errors="replace")


@dataclass(frozen=True, eq=False)
class TextTable:
    """Rows of whitespace-separated numbers, parsed only as far as they are asked for.

    Attributes
    ----------
    comments
        The lines that start with ``#``, in order, wherever they stand.
    heading
        A first line of words that lacks its ``#``, if there is one.
    findings
        Reports a last line that was cut short and dropped.
    """

    path: Path
    lines: list[str]
    n_columns: int
    comments: list[str]
    heading: str | None = None
    findings: tuple[Finding, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def read(self, columns: Sequence[int], rows: IntArray | None = None) -> Array:
        """Parse some columns, of all rows or some. Negative columns count from the right."""
        lines = self.lines if rows is None else [self.lines[row] for row in rows.tolist()]
        if not lines or not len(columns):
            return np.empty((len(lines), len(columns)))
        if not all(-self.n_columns <= column < self.n_columns for column in columns):
            raise InputError(
                f"{self.path.name} has only {self.n_columns} columns, too few for its format; "
                "check that it is the sampler's own file"
            )
        wanted = [column % self.n_columns for column in columns]
        # Splitting off a few outer fields is several times faster than tokenising whole rows.
        if (tail := self.n_columns - min(wanted)) <= self.n_columns // 3:
            lines = [" ".join(line.rsplit(None, tail)[1:]) for line in lines]
            wanted = [column - self.n_columns + tail for column in wanted]
        try:
            return _parse(lines, wanted)
        except ValueError:
            lines = [_FORTRAN_EXPONENT.sub("e", line) for line in lines]
        try:
            return _parse(lines, wanted)
        except ValueError as error:
            raise InputError(
                f"{self.path.name} holds something that is not a number ({error}); restore the "
                "file that the sampler wrote, with decimal points and spaces between columns"
            ) from error


class TextColumns(Deferred):
    """Some columns of one table, or of several laid end to end, for `Parameters.of`."""

    def __init__(self, tables: Sequence[TextTable], columns: Sequence[int]) -> None:
        self._tables, self._columns = tuple(tables), tuple(columns)
        self.shape = (sum(map(len, tables)), len(columns))

    def __getitem__(self, rows: IntArray, /) -> Array:
        values = np.empty((rows.size, len(self._columns)))
        start = 0
        for table in self._tables:
            inside = (rows >= start) & (rows < start + len(table))
            values[inside] = table.read(self._columns, rows[inside] - start)
            start += len(table)
        return values


def read_table(path: Path, *, may_be_empty: bool = False) -> TextTable:
    """Read a table, checking that its rows are all as long."""
    text = read_text(path)
    everything = text.split("\n")
    ends_mid_line = bool(everything[-1].strip())
    del text
    starts = [line[:40].lstrip()[:1] or line.lstrip()[:1] for line in everything]
    comments = [line.strip() for line, c in zip(everything, starts, strict=True) if c == "#"]
    lines = [line for line, c in zip(everything, starts, strict=True) if c and c != "#"]
    heading = lines.pop(0).strip() if lines and _is_words(lines[0]) else None

    findings: tuple[Finding, ...] = ()
    if len(lines) > 1 and _is_cut_short(lines, ends_mid_line and starts[-1] != "#"):
        lines.pop()
        message = (
            f"The last line of {path.name} is cut short, as by a job that is still running, and "
            "was dropped. Read the run again when the job has ended."
        )
        findings = (Finding("truncated-line", message),)
    if not lines and not may_be_empty:
        raise InputError(
            f"{path.name} is empty of samples; check that the sampler ran and wrote it"
        )
    n_columns = len(lines[0].split()) if lines else 0
    _refuse_ragged(path, lines, n_columns, everything)
    return TextTable(path, lines, n_columns, comments, heading, findings)


def parse_number(word: str) -> float:
    """Return one number, in Python's or Fortran's spelling. Raises ValueError otherwise."""
    return float(_FORTRAN_EXPONENT.sub("e", word))


def _parse(lines: list[str], columns: list[int]) -> Array:
    return np.loadtxt(lines, usecols=columns, ndmin=2, comments=None)


def _is_number(word: str) -> bool:
    try:
        parse_number(word)
    except ValueError:
        return False
    return True


def _is_words(line: str) -> bool:
    return line.lstrip()[0].isalpha() and not any(map(_is_number, line.split()))


def _is_cut_short(lines: list[str], ends_mid_line: bool) -> bool:
    last, before = lines[-1], lines[-1 - _ROWS_COMPARED : -1]
    words = last.split()
    if len(words) < len(before[-1].split()):
        return True
    if not ends_mid_line:
        return False
    # The cut may fall inside the last number, and leave another that is valid.
    widths = {len(line.rstrip()) for line in before}
    if len(widths) == 1 and len(before) > 3:
        return len(last.rstrip()) < widths.pop()
    endings = [line.rsplit(None, 1)[-1].lower().lstrip("-") for line in before]
    ending = words[-1].lower().lstrip("-")
    exponent_digits = min(len(word.partition("e")[2]) for word in endings[-3:])
    return (
        not _is_number(ending)
        or len(ending) < min(map(len, endings)) - 2
        or len(ending.partition("e")[2]) < min(exponent_digits, 3)
    )


def _refuse_ragged(path: Path, lines: list[str], n_columns: int, everything: list[str]) -> None:
    # Padded rows of one width need no splitting: a lost or extra field would change the width.
    if lines and lines[0][0] == " " and len(set(map(len, lines))) == 1:
        return
    for line in lines:
        if (found := len(line.split())) != n_columns:
            raise InputError(
                f"line {everything.index(line) + 1} of {path.name} has {found} columns where the "
                f"first row has {n_columns}; the file is damaged, so restore it or mend that line"
            )
