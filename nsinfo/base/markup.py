"""Keeping users' text as text in LaTeX, Markdown, spreadsheets and terminals."""

import re
import unicodedata
from collections.abc import Iterable

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_SYMBOLS = (
    "varepsilon vartheta varphi varrho varpi ell hbar odot oplus star ast prime infty partial "
    "nabla times cdot pm mp sim approx perp parallel langle rangle dagger circ ln log exp sin cos "
    "tan min max rm it bf cal sf quad"
)
_TAKE_AN_ARGUMENT = (
    "mathrm mathcal mathbf mathit mathsf mathtt textrm hat bar tilde dot ddot vec overline "
    "widehat widetilde sqrt"
)
_ARGUMENTS = {
    **dict.fromkeys(f"{_GREEK} {_SYMBOLS}".split(), 0),
    **dict.fromkeys(_TAKE_AN_ARGUMENT.split(), 1),
    "frac": 2,
}
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")
_PLAIN_MATH = re.compile(r"[A-Za-z0-9+\-*/=<>()\[\]|.,:;!~]|\\[,;! _%]")
_MAX_LABEL_LENGTH = 200

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # Bare, these would be read as arguments of the line break or rule before them.
    "[": "{[}",
    "*": "{*}",
    "−": "$-$",
    **{
        unicodedata.lookup(
            f"GREEK {'CAPITAL' if name[0].isupper() else 'SMALL'} LETTER "
            + name.upper().replace("LAMBDA", "LAMDA")
        ): f"$\\{name}$"
        for name in _GREEK.split()
    },
}


def one_line(text: str) -> str:
    """Replace line breaks and control characters, which steer terminals, with spaces."""
    return "".join(c if c.isprintable() else " " for c in text)


def escape_latex(text: str) -> str:
    r"""Return LaTeX that prints `text`.

    >>> print(escape_latex("a_b% ΛCDM"))
    a\_b\% $\Lambda$CDM
    """
    return "".join(_LATEX.get(c, c) for c in one_line(text))


def latex_comments(lines: Iterable[str]) -> str:
    """Return the lines that are not empty as LaTeX comments, which nothing in them can end."""
    return "".join(f"% {escape_latex(line)}\n" for line in lines if line)


def escape_markdown(text: str) -> str:
    """Return Markdown that prints `text`, inside a table too."""
    return re.sub(r"[\\`*\[\]<>|$&~]|(?<!\w)_+|_+(?!\w)", _backslashed, one_line(text))


def _backslashed(match: re.Match[str]) -> str:
    return "".join("\\" + character for character in match[0])


def escape_spreadsheet(text: str) -> str:
    """Return a cell that a spreadsheet will not run as a formula."""
    text = one_line(text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def is_safe_math(label: str) -> bool:
    r"""Say whether `label` is well-formed mathematics made only of harmless LaTeX commands.

    >>> [is_safe_math(s) for s in (r"\Omega_{\rm b} h^2", r"\input{x}", "a_b_c", "x$ & y")]
    [True, False, False, False]
    """
    if not label.strip() or len(label) > _MAX_LABEL_LENGTH or not label.isprintable():
        return False
    tokens = _TOKEN.findall(label)[::-1]
    return _take_list(tokens) and not tokens


def _take_list(tokens: list[str]) -> bool:
    scripts: set[str] = set()
    while tokens and tokens[-1] != "}":
        if tokens[-1] in ("_", "^"):
            if tokens[-1] in scripts:
                return False
            scripts.add(tokens.pop())
        elif tokens[-1] == "'" and not scripts:
            tokens.pop()
            continue
        else:
            scripts.clear()
        if not _take_atom(tokens):
            return False
    return True


def _take_atom(tokens: list[str]) -> bool:
    if not tokens:
        return False
    token = tokens.pop()
    if token == "{":
        return _take_list(tokens) and bool(tokens) and tokens.pop() == "}"
    if token[0] == "\\" and token[1:] in _ARGUMENTS:
        return all(_take_atom(tokens) for _ in range(_ARGUMENTS[token[1:]]))
    return _PLAIN_MATH.fullmatch(token) is not None
