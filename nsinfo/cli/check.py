"""``nsinfo check``."""

from typing import Any

import click

from nsinfo.cli.options import draw_options, load_options, output_options, show


@click.command("check", short_help="Whether a run can be trusted.")
@click.argument("runs", metavar="RUN [REPEAT...]", nargs=-1, required=True)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@output_options
@load_options
@draw_options
def command(runs: tuple[str, ...], strict: bool, as_json: bool, style: str, **options: Any) -> None:
    """Check a RUN, and exit with status 1 on a serious finding.

    It looks for early termination, unfair insertion of live points, too few effective samples,
    plateaus, forbidden volume, a posterior at a prior edge, disagreement with the sampler's own
    logZ, and drift in a chain. Further runs are taken as repeats of the first, and their scatter
    is set against their errors.

    \b
      nsinfo check chains/lcdm && nsinfo stats chains/lcdm
    """
    from nsinfo.statistics.diagnose import diagnose

    diagnosis = diagnose(*runs, **options)
    show(diagnosis, as_json, style)
    warned = any(finding.severity == "warning" for finding in diagnosis)
    if not diagnosis.ok or (strict and warned):
        raise SystemExit(1)
