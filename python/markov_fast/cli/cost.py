"""`markov-fast cost`."""

from collections.abc import Sequence

import click

from markov_fast.cli.path_help import PATH_HELP
from markov_fast.cli.reading import Loader, reading_options
from markov_fast.cli.reports import PageReporter, page_options


@click.command(epilog=PATH_HELP)
@click.argument("paths", metavar="[PATH | NAME=PATH]...", nargs=-1)
@reading_options
@page_options("cost.html")
def cost(paths: Sequence[str], loader: Loader, reporter: PageReporter) -> None:
    """Say where the money and the time go, and what could be saved.

    Where a trace records no cost, it is estimated from the tokens, at API prices.

    \b
      markov-fast cost --since 30d
      markov-fast cost runs/ --prices prices.toml --html
    """
    from markov_fast.api.cost import cost

    reporter.report(cost(loader.load(paths)))
