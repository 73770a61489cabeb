"""One table, written as text, LaTeX, Markdown, CSV, HTML or a data frame."""

import csv
import html
import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from nsinfo.base import markup
from nsinfo.base.estimate import Estimate, round_to_error

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Symbol:
    """A name with the LaTeX (math mode, no dollars) to print for it, if that is safe."""

    name: str
    math: str | None = None

    def __str__(self) -> str:
        return self.name


Cell: TypeAlias = str | Symbol | Estimate | float | None

_GAP = "n/a"
_JOINT = re.compile(r"\\_|/|(?<!U)\+")
_SYMBOLS = {
    "logZ": r"\ln\mathcal{Z}",
    "D_KL": r"\mathcal{D}_\mathrm{KL}",
    "logL_P": r"\langle\ln\mathcal{L}\rangle_\mathcal{P}",
    "d": "d",
    "logR": r"\ln R",
    "logI": r"\ln I",
    "logS": r"\ln S",
    "p": "p",
    "sigma": r"\sigma",
    "Q_DMAP": r"Q_\mathrm{DMAP}",
    "logB": r"\ln B",
    "delta_logL_P": r"\Delta\langle\ln\mathcal{L}\rangle_\mathcal{P}",
    "delta_D_KL": r"\Delta\mathcal{D}_\mathrm{KL}",
    "delta_d": r"\Delta d",
    "delta_chi2": r"\Delta\chi^2",
    "beta": r"\beta",
    "n_eff": r"n_\mathrm{eff}",
}


def symbol(name: str) -> Symbol:
    """Return one of nsinfo's own quantities with its usual notation."""
    return Symbol(name, _SYMBOLS.get(name))


@dataclass(frozen=True)
class Table:
    """Rows of cells under headers. The first column names the row; None is a stated gap."""

    headers: Sequence[str | Symbol]
    rows: Sequence[Sequence[Cell]]
    title: str = ""

    def to_text(self) -> str:
        """Return aligned columns for a terminal."""
        columns = []
        for header, cells, numeric in zip(
            self.headers, self._columns(), self._numeric(), strict=True
        ):
            texts = [markup.one_line(_text(cell)) for cell in cells]
            texts = [markup.one_line(str(header)), *(_align(texts) if numeric else texts)]
            width = max(map(len, texts))
            columns.append([t.rjust(width) if numeric else t.ljust(width) for t in texts])
        lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        lines.insert(1, "-" * max(map(len, lines)))
        return "\n".join([markup.one_line(self.title), *lines] if self.title else lines)

    def to_latex(self, *, wrap: Mapping[int, float] | None = None) -> str:
        """Return a ``tabular`` environment that needs the booktabs package.

        `wrap` gives, by position, the width in points of columns whose text is to be wrapped.
        """
        rows = self._written(_latex)
        for i, width in (wrap or {}).items():
            for row in rows:
                # Names are often one long word.
                text = row[i] if "$" in row[i] else _JOINT.sub(r"\g<0>\\allowbreak{}", row[i])
                row[i] = rf"\parbox[t]{{{width:.0f}pt}}{{\raggedright {text}\strut}}"
        header, *body = (" & ".join(row) + r" \\" for row in rows)
        alignment = "".join("r" if numeric else "l" for numeric in self._numeric())
        top = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule"]
        return "\n".join([*top, *body, r"\bottomrule", r"\end{tabular}", ""])

    def texts(self) -> list[list[str]]:
        """Return each cell as plain text, the headers first."""
        return self._written(_text)

    def to_markdown(self) -> str:
        """Return a pipe table."""
        header, *body = self._written(lambda cell: markup.escape_markdown(_text(cell)))
        rule = ["---:" if numeric else ":---" for numeric in self._numeric()]
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))

    def to_html(self) -> str:
        """Return a ``table`` element."""
        sides = ["right" if numeric else "left" for numeric in self._numeric()]

        def line(tag: str, row: list[str]) -> str:
            cells = zip(sides, row, strict=True)
            inner = "".join(f'<{tag} style="text-align:{s}">{t}</{tag}>' for s, t in cells)
            return f"<tr>{inner}</tr>"

        header, *body = self._written(lambda cell: html.escape(_text(cell)))
        caption = f"<caption>{html.escape(self.title)}</caption>" if self.title else ""
        rows = "\n".join(line("td", row) for row in body)
        return f"<table>{caption}<thead>{line('th', header)}</thead><tbody>{rows}</tbody></table>"

    def to_csv(self) -> str:
        """Return CSV, with each error in a column of its own."""
        headers, rows = self._split(_rounded_pair)
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerows([_spreadsheet(cell) for cell in row] for row in (headers, *rows))
        return text.getvalue()

    def to_frame(self) -> "pd.DataFrame":
        """Return the unrounded numbers, indexed by the first column."""
        import pandas as pd

        headers, rows = self._split(lambda estimate: (estimate.value, estimate.error))
        return pd.DataFrame(rows, columns=headers).set_index(headers[0])

    def _columns(self) -> list[list[Cell]]:
        return [[row[i] for row in self.rows] for i in range(len(self.headers))]

    def _numeric(self) -> list[bool]:
        return [
            not cells or not all(isinstance(cell, str | Symbol) for cell in cells)
            for cells in self._columns()
        ]

    def _written(self, write: Callable[[Cell], str]) -> list[list[str]]:
        return [[write(cell) for cell in row] for row in (self.headers, *self.rows)]

    def _split(
        self, pair: Callable[[Estimate], tuple[float, float]]
    ) -> tuple[list[str], list[list[Any]]]:
        headers: list[str] = []
        rows: list[list[Any]] = [[] for _ in self.rows]
        for header, cells in zip(map(str, self.headers), self._columns(), strict=True):
            with_error = any(isinstance(cell, Estimate) for cell in cells)
            error_header = "error" if header == "value" else f"{header}_error"
            headers += [header, error_header] if with_error else [header]
            for row, cell in zip(rows, cells, strict=True):
                if isinstance(cell, Estimate):
                    row += pair(cell)
                else:
                    plain = cell.name if isinstance(cell, Symbol) else cell
                    row += [plain, None] if with_error else [plain]
        return headers, rows


def _text(cell: Cell) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return _GAP
    if isinstance(cell, Estimate) and not cell.error:  # exact, as a reference model's logB is
        return f"{cell.value:z.10g}"
    if isinstance(cell, float):
        return f"{cell:z.2f}" if 1 <= abs(cell) < 1e9 else f"{cell:z.3g}"
    return str(cell)


def _align(texts: list[str]) -> list[str]:
    """Pad on the right so that the ± signs line up."""
    tails = [len(text) - text.find(" ±") if " ±" in text else 0 for text in texts]
    return [text + " " * (max(tails) - tail) for text, tail in zip(texts, tails, strict=True)]


def _latex(cell: Cell) -> str:
    if isinstance(cell, Estimate) and cell.error:
        value, error, power = round_to_error(cell.value, cell.error)
        body = rf"{value} \pm {error}"
        return rf"$({body}) \times 10^{{{power}}}$" if power else f"${body}$"
    if isinstance(cell, Symbol) and cell.math and markup.is_safe_math(cell.math):
        return f"${cell.math}$"
    if isinstance(cell, float | int | Estimate) and not math.isnan(cell):
        digits, _, exponent = _text(cell).partition("e")
        digits = digits.replace("inf", r"\infty")
        return rf"${digits} \times 10^{{{int(exponent)}}}$" if exponent else f"${digits}$"
    return markup.escape_latex(_text(cell))


def _rounded_pair(estimate: Estimate) -> tuple[float, float]:
    value, error, power = round_to_error(estimate.value, estimate.error)
    scale = f"e{power}" if power else ""
    return float(value + scale), float(error + scale)


def _spreadsheet(cell: Any) -> Any:
    if isinstance(cell, str):
        return markup.escape_spreadsheet(cell)
    if isinstance(cell, float):
        return None if math.isnan(cell) else f"{cell:z.15g}"
    return cell
