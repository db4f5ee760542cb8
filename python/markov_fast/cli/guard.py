"""`markov-fast guard`. As a hook it starts in `__main__`, before any of this is loaded."""

import math
import sys
from collections.abc import Sequence

import click
from click.core import ParameterSource

from markov_fast.cli.output import note, show_json
from markov_fast.cli.reading import Loader, reading_options, seed_option
from markov_fast.cli.reports import PageReporter, page_options


@click.command()
@click.argument("paths", metavar="[PATH | NAME=PATH]...", nargs=-1)
@click.option(
    "--print-config",
    "agent",
    type=click.Choice(["claude", "codex", "gemini"]),
    is_flag=False,
    flag_value="claude",
    help="Print the settings that install the hook. Default: for Claude Code.",
)
@click.option("--replay", is_flag=True, help="Try the guard, and rules for stopping, on history.")
@click.option(
    "--max-steps", type=click.IntRange(1, 2**32), metavar="N", help="Try stopping after N steps."
)
@click.option(
    "--max-cost",
    type=click.FloatRange(0, min_open=True),
    metavar="USD",
    help="Try stopping at this cost.",
)
@reading_options
@seed_option
@page_options("guard.html")
def guard(
    paths: Sequence[str],
    agent: str | None,
    replay: bool,
    max_steps: int | None,
    max_cost: float | None,
    loader: Loader,
    seed: int,
    reporter: PageReporter,
) -> None:
    """Warn a running agent of loops, or replay that on history.

    With no argument it is a hook, and reads one event from standard input. It never blocks a call.

    \b
      markov-fast guard --replay runs/ --max-steps 50 --html
      markov-fast guard --print-config
    """
    if replay and agent:
        raise click.UsageError("give either --replay or --print-config.")
    if replay:
        from markov_fast.api.replay import replay as replayed

        if max_cost is not None and not math.isfinite(max_cost):
            raise click.BadParameter("it must be a number of dollars.", param_hint="--max-cost")
        return reporter.report(replayed(loader.load(paths), max_steps, max_cost, seed))
    _refuse_options_of_replay()
    if agent:
        from markov_fast.hook.settings import AGENTS, settings

        show_json(settings(agent))
        return note(f"Merge this into {AGENTS[agent].file}, or into a project's own.")
    if sys.stdin and sys.stdin.isatty():
        raise click.UsageError("an agent runs this as a hook. Give --print-config or --replay.")
    from markov_fast.hook.serving import serve

    return serve()


def _refuse_options_of_replay() -> None:
    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if is_given and option.name != "agent" and context.params[option.name or ""] != ():
            name = option.opts[0] if isinstance(option, click.Option) else "a PATH"
            raise click.UsageError(f"{name} needs --replay.")
