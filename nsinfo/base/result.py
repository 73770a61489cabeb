"""What every result can do."""

import html
import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nsinfo.base.findings import Finding
from nsinfo.base.markup import escape_markdown, latex_comments, one_line
from nsinfo.base.table import Table

if TYPE_CHECKING:
    import pandas as pd

_TEXT_WIDTH = 96


class Result(ABC):
    """A finished calculation that prints and exports itself.

    Subclasses are frozen dataclasses with ``eq=False, repr=False`` and a ``findings`` field.
    """

    findings: tuple[Finding, ...]

    @abstractmethod
    def table(self) -> Table:
        """Return the main table."""

    @abstractmethod
    def _contents(self) -> Mapping[str, Any]:
        """Return what `to_dict` holds, findings aside."""

    def tables(self) -> Sequence[Table]:
        """Return every table, the main one first."""
        return [self.table()]

    @property
    def reading(self) -> str:
        """What the numbers mean, in plain words."""
        return ""

    def to_dict(self) -> dict[str, Any]:
        """Return plain Python values that make strict JSON."""
        return {**plain(self._contents()), "findings": plain(self.findings)}

    def to_frame(self) -> "pd.DataFrame":
        """Return the main table, unrounded, as a data frame."""
        return self.table().to_frame()

    def to_latex(self) -> str:
        """Return the main table for booktabs, with the findings as comments above it."""
        return latex_comments(map(str, self.findings)) + self.table().to_latex()

    def to_markdown(self) -> str:
        """Return the main table and the findings as Markdown."""
        notes = "".join(f"\n- {escape_markdown(str(finding))}" for finding in self.findings)
        return self.table().to_markdown() + (notes and notes + "\n")

    def to_csv(self) -> str:
        """Return the main table as CSV."""
        return self.table().to_csv()

    def __repr__(self) -> str:
        parts = [table.to_text() for table in self.tables()]
        parts.append(textwrap.fill(one_line(self.reading), _TEXT_WIDTH))
        parts.append(findings_text(self.findings))
        return "\n\n".join(part for part in parts if part)

    def _repr_html_(self) -> str:
        tables = "".join(table.to_html() for table in self.tables())
        notes = "".join(f"<li>{html.escape(str(finding))}</li>" for finding in self.findings)
        return f"<div>{tables}<p>{html.escape(self.reading)}</p><ul>{notes}</ul></div>"


def findings_text(findings: Sequence[Finding]) -> str:
    """Return findings wrapped for a terminal."""
    return "\n".join(
        textwrap.fill(
            one_line(str(finding)),
            _TEXT_WIDTH,
            subsequent_indent="    ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        for finding in findings
    )


def plain(value: Any) -> Any:
    """Convert to what strict JSON can hold; a number that is not finite becomes None."""
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
