"""``nsinfo tension``."""

from typing import Any

import click

from nsinfo.cli.options import (
    draw_options,
    load_options,
    names_option,
    output_options,
    prior_option,
    show,
)


@click.command("tension", short_help="Whether datasets agree.")
@click.argument("runs", metavar="A B...", nargs=-1, required=True)
@click.option("--joint", required=True, metavar="AB", help="The run on all the datasets together.")
@click.option("--d", type=float, help="The number of constrained parameters in common, if known.")
@output_options
@names_option
@load_options
@prior_option
@draw_options
def command(runs: tuple[str, ...], as_json: bool, style: str, **options: Any) -> None:
    """Measure the tension between independent datasets, from a run on each and a joint run.

    \b
      logR   the evidence for agreement. It grows with the width of the prior
      logI   the information shared, which holds that dependence
      logS   the suspiciousness, logR - logI, which hardly depends on the prior
      d      the number of constrained parameters in common
      sigma  the significance of logS, given d

    The loss in best fit and the shift between the posteriors follow as cross-checks.

    \b
      nsinfo tension chains/planck chains/des --joint chains/planck_des
    """
    from nsinfo.statistics.tension import tension

    show(tension(*runs, **options), as_json, style)
