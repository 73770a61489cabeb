"""The text files of MCMC chains that ran side by side."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from nsinfo.adapters.files.text import TextTable, read_table
from nsinfo.base.errors import InputError
from nsinfo.base.findings import Finding
from nsinfo.base.types import Array


def read_chains(paths: Sequence[Path]) -> list[TextTable]:
    """Read the chains that have any rows, each once."""
    tables = [table for path in paths if len(table := read_table(path, may_be_empty=True))]
    if not tables:
        raise InputError(f"{paths[0].name} is empty of samples; check that the sampler ran")
    for table in tables:
        same_columns(tables[0], table)
    # A restarted chain begins with a copy of the one that it continues.
    longest_first = sorted(tables, key=len, reverse=True)
    copies = [
        table
        for i, table in enumerate(longest_first)
        if len(table) > 1 and any(_continues(longer, table) for longer in longest_first[:i])
    ]
    return [table for table in tables if table not in copies]


def same_columns(one: TextTable, other: TextTable, difference: int = 0) -> None:
    """Refuse two files that cannot be of one run, whose first has `difference` more columns."""
    if one.n_columns != other.n_columns + difference:
        raise InputError(
            f"{one.path.name} has {one.n_columns} columns and {other.path.name} has "
            f"{other.n_columns}; they are from different runs, so restore the pair"
        )


def chain_numbers(tables: Sequence[TextTable]) -> Array:
    """Return the chain of each row."""
    return np.repeat(np.arange(len(tables), dtype=float), [len(table) for table in tables])


def findings_of(tables: Iterable[TextTable]) -> list[Finding]:
    """Return what reading the tables found."""
    return [finding for table in tables for finding in table.findings]


def _continues(longer: TextTable, table: TextTable) -> bool:
    rows, columns = np.array([0, len(table) // 2, len(table) - 1]), range(1, table.n_columns)
    return np.array_equal(longer.read(columns, rows), table.read(columns, rows))
