"""`markov-fast analyze`."""

from collections.abc import Sequence

import click

from markov_fast.cli.output import warn_of_input
from markov_fast.cli.path_help import PATH_HELP
from markov_fast.cli.reading import Loader, knowledge_option, reading_options, seed_option
from markov_fast.cli.reports import Reporter, report_options


def _thresholds(_: click.Context, __: click.Parameter, pairs: Sequence[str]) -> dict[str, float]:
    thresholds = {}
    for pair in pairs:
        name, _equals, value = pair.partition("=")
        try:
            thresholds[name] = float(value.removesuffix("%")) / (100 if value.endswith("%") else 1)
        except ValueError:
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE, as in fix_loop=3.") from None
    return thresholds


@click.command(epilog=PATH_HELP)
@click.argument("paths", metavar="[PATH | NAME=PATH]...", nargs=-1)
@reading_options
@knowledge_option
@click.option(
    "--threshold",
    "thresholds",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_thresholds,
    help="Change the level at which a signal fires, as in fix_loop=3 or never_verified=10%.",
)
@click.option("--runs-out", metavar="FILE", help="Write a row for each run: .parquet or .csv.")
@seed_option
@report_options
def analyze(
    paths: Sequence[str],
    loader: Loader,
    knowledge: Sequence[str],
    thresholds: dict[str, float],
    runs_out: str | None,
    seed: int,
    reporter: Reporter,
) -> None:
    """Measure each variant, and find where it wastes steps.

    \b
      markov-fast analyze --since 7d
      markov-fast analyze runs/ --full --html
    """
    from markov_fast.analysis.diagnosis.tuning import Tuning
    from markov_fast.api.analyze import analyze

    # A mistake in the options should not have to wait for a long load.
    Tuning(thresholds, knowledge)
    if runs_out is not None:
        from markov_fast.cli.runs_file import check_destination, write_runs

        check_destination(runs_out, [*paths, *loader.runs])
    archive = loader.load(paths)
    analysis = analyze(archive, thresholds=thresholds, knowledge=knowledge, seed=seed)
    if runs_out is not None:
        write_runs(analysis.runs(), runs_out)
    reporter.report(analysis)
    warn_of_input(analysis.input)
