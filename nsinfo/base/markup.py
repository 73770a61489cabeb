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
    "tan min max sum leq geq to rm it bf cal sf quad"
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
_NUMBER = re.compile(r"-[0-9.]+(e[-+]?[0-9]+)?")

_NAMED_LETTERS = "ss o O l L ae AE oe OE ldots"
_SIGNS = (
    r"- \pm \times \cdot \approx \leq \geq \to \infty \ell \odot \odot \oplus ^\circ \epsilon \phi"
)
# Combining marks, from the grave accent to the cedilla.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_SCRIPTS = {"<sub>": "textsubscript", "<super>": "textsuperscript"}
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
    "`": r"\textasciigrave{}",
    **dict(zip("–—‘’“”", ("--", "---", "`", "'", "``", "''"), strict=True)),  # noqa: RUF001
    **{c: f"\\{name}{{}}" for c, name in zip("ßøØłŁæÆœŒ…", _NAMED_LETTERS.split(), strict=True)},
    **{c: f"${math}$" for c, math in zip("−±×·≈≤≥→∞\u2113☉⊙⊕°ϵϕ", _SIGNS.split(), strict=True)},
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
    r"""Return ASCII LaTeX that prints `text`; what pdflatex has no glyph for, by its code point.

    >>> print(escape_latex("a_b% ΛCDM"))
    a\_b\% $\Lambda$CDM
    """
    # A second hyphen, as in CosmoSIS's names, would join the first in a dash.
    pieces = re.split("(?<=-)(?=-)", unicodedata.normalize("NFC", one_line(text)))
    return "{}".join("".join(map(_in_latex, piece)) for piece in pieces)


def _in_latex(character: str) -> str:
    if character in _LATEX or character.isascii():
        return _LATEX.get(character, character)
    parts, unknown = unicodedata.normalize("NFKD", character), f"{{[}}U+{ord(character):04X}]"
    if script := _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0]):
        return f"\\{script}{{{escape_latex(parts)}}}"
    if len(parts) == 2 and parts[0].isascii() and parts[0].isalpha() and parts[1] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1]]}{{{parts[0]}}}"
    return (
        "".join(_LATEX.get(c, c) for c in parts) if parts.isascii() or parts in _LATEX else unknown
    )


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
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return "'" + text if formula else text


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
