"""Options and output that the commands share."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from nsinfo.base.errors import InputError

if TYPE_CHECKING:
    from nsinfo.base.result import Result
    from nsinfo.run.record import Run

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _split_names(_: click.Context, __: click.Parameter, names: str | None) -> list[str] | None:
    return None if names is None else [name.strip() for name in names.split(",")]


# These arrive as keywords that the library's functions take as they are.
load_options = _together(
    click.option(
        "--forbidden",
        type=click.Choice(["zero", "prior"]),
        help="Count regions where logL is -inf as zero likelihood (the default), or cut them "
        "from the prior and renormalise it.",
    ),
    click.option(
        "--burn-in",
        type=float,
        metavar="FRACTION",
        help="The share of each MCMC chain to cut.  [default: 0.3, more if it still drifts]",
    ),
    click.option(
        "--allow-unfinished",
        is_flag=True,
        help="Give provisional numbers for a run that has not reached its posterior.",
    ),
)
draw_options = _together(
    click.option("--n-draws", default=1000, show_default=True, help="The number of error draws."),
    click.option(
        "--seed",
        "rng",
        type=click.IntRange(min=0),
        help="Seed for the error draws. One input gives one table without it too.",
    ),
)
names_option = click.option(
    "--names", callback=_split_names, metavar="A,B,...", help="Name the parameter columns."
)
prior_option = click.option(
    "--prior",
    type=(str, float, float),
    multiple=True,
    callback=lambda _, __, given: {name: (low, high) for name, low, high in given} or None,
    metavar="NAME LOW HIGH",
    help="The uniform prior that a parameter was sampled with, if the files do not say. "
    "May be repeated.",
)
bits_option = click.option("--bits", is_flag=True, help="Use base-2 logarithms: bits, not nats.")
output_options = _together(
    click.option("--json", "as_json", is_flag=True, help="Print strict JSON and nothing else."),
    click.option(
        "--format",
        "style",
        type=click.Choice(["text", "latex", "markdown", "csv"]),
        default="text",
        show_default=True,
        help="How to write the table.",
    ),
)


def load_named(arguments: Sequence[str], **options: Any) -> dict[str, "Run"]:
    """Load arguments of the form ``[NAME=]RUN``, in order and by name."""
    from nsinfo.adapters.load import load_all
    from nsinfo.statistics.profile import distinct_names

    paths, given = [], []
    for argument in arguments:
        name, equals, path = argument.partition("=")
        # A path may hold an equals sign of its own, as in chains/nlive=500/lcdm.
        is_path = Path(name).name != name or Path(*Path(argument).parts[:1]).exists()
        paths.append(path if equals and not is_path else argument)
        given.append(name if equals and not is_path else "")
    runs = load_all(paths, **options)
    names = [n or own for n, own in zip(given, distinct_names(runs, arguments), strict=True)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two runs are named {repeated[0]}; give each run once, as NAME=RUN")
    return {name: run.called(name) for name, run in zip(names, runs, strict=True)}


def show(result: "Result", as_json: bool, style: str) -> None:
    """Print a result as `output_options` asked."""
    if as_json:
        click.echo(json.dumps(result.to_dict(), allow_nan=False))
    elif style == "text":
        click.echo(repr(result))
    else:
        click.echo(getattr(result, f"to_{style}")(), nl=False)
        if style == "csv" and result.findings:
            from nsinfo.base.result import findings_text

            click.echo(findings_text(result.findings), err=True)
