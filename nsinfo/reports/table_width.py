"""Making a table fit a journal's page."""

from nsinfo.base.markup import latex_comments
from nsinfo.base.table import Symbol, Table
from nsinfo.plot.journals import MM_PER_INCH, Widths

_POINTS_PER_MM = 72.27 / MM_PER_INCH
# The font size and the space beside a column in points: the largest in use, then reduced ones.
_SETTINGS = ((11, 6), (9, 4), (8, 3), (7, 2.5))
# A generous mean width of a character, and the least width of a wrapped column, in font sizes.
_CHARACTER, _NARROWEST = 0.55, 7


def fitted(table: Table, widths: Widths) -> str:
    """Return the table's LaTeX, set smaller and with its text wrapped if it is too wide."""
    column, full = (mm * _POINTS_PER_MM for mm in widths)
    lengths = [max(map(len, texts)) for texts in zip(*table.texts(), strict=True)]
    prose = [
        i
        for i in range(len(lengths))
        if all(isinstance(row[i], str | Symbol) for row in table.rows)
    ]
    for size, space in _SETTINGS:
        natural = [length * _CHARACTER * size for length in lengths]
        spare = full - sum(natural) - 2 * space * len(natural)
        wrap = _wrapped({i: natural[i] for i in prose}, -spare, _NARROWEST * size)
        if spare >= 0 or (size <= 8 and sum(natural[i] - wrap[i] for i in wrap) >= -spare):
            break
    place = "one column" if full - spare <= column else "the full width (table*)"
    advice = latex_comments([f"For {place}; needs the booktabs package."]).replace("{*}", "*")
    if (size, space) == _SETTINGS[0]:
        return advice + table.to_latex()
    setting = rf"\fontsize{{{size}}}{{{size + 2}}}\selectfont\setlength{{\tabcolsep}}{{{space}pt}}"
    return f"{advice}\\begingroup{setting}%\n{table.to_latex(wrap=wrap)}\\endgroup\n"


def _wrapped(natural: dict[int, float], excess: float, narrowest: float) -> dict[int, float]:
    """Return widths for the widest of these columns that together save `excess`, if they can."""
    limit = max(natural.values(), default=0)
    while limit > narrowest and sum(max(width - limit, 0) for width in natural.values()) < excess:
        limit -= max(1, limit / 50)
    return {i: limit for i, width in natural.items() if width > limit}
