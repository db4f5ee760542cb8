"""`markov-fast trend`."""

from collections.abc import Sequence
from typing import Literal

import click

from markov_fast.cli.path_help import PATH_HELP
from markov_fast.cli.reading import Loader, reading_options, seed_option
from markov_fast.cli.reports import PageReporter, page_options


@click.command(epilog=PATH_HELP)
@click.argument("paths", metavar="[PATH | NAME=PATH]...", nargs=-1)
@click.option(
    "--per",
    type=click.Choice(["day", "week"]),
    help="One figure per day or per week. Default: per day, for up to two months.",
)
@reading_options
@seed_option
@page_options("trend.html")
def trend(
    paths: Sequence[str],
    per: Literal["day", "week"] | None,
    loader: Loader,
    seed: int,
    reporter: PageReporter,
) -> None:
    """Find the dates at which the agent's behaviour changed.

    \b
      markov-fast trend ~/.claude/projects --since 60d --html
    """
    from markov_fast.api.trend import trend

    reporter.report(trend(loader.load(paths, own_columns=True), seed=seed, per=per))
