"""`markov-fast team`."""

import sys
from contextlib import closing
from pathlib import Path

import click

from markov_fast.agent import terminal
from markov_fast.agent.display import counted, inert, spending
from markov_fast.cli.output import show_json


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("requests", nargs=-1, required=True, metavar="REQUEST...")
@terminal.shared_options
@click.option("--allow", multiple=True, metavar="NAME", help="Use only these specialists.")
@click.option(
    "--log",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Append the decisions here.  [default: ~/.markov/decisions/TEAM.jsonl]",
)
def team(
    *,
    file: Path,
    requests: tuple[str, ...],
    model: str | None,
    working_dir: Path | None,
    confirm: bool | None,
    no_sandbox: bool,
    as_json: bool,
    allow: tuple[str, ...],
    log: Path | None,
) -> None:
    """Give requests to a routed team of coding agents.

    FILE is the team, in TOML. Its coordinator is called only when the router is unsure.
    """
    with terminal.guarded():
        from markov_fast.agent.roster import Roster
        from markov_fast.agent.settings import Settings, private_folder
        from markov_fast.agent.shell import Policy
        from markov_fast.agent.team import Team
        from markov_fast.agent.trace import Trace

        log = log or private_folder("decisions") / f"{file.stem}.jsonl"
        with (
            closing(Trace(working_dir or Path.cwd().resolve(), team=file.stem)) as trace,
            Team(
                Roster.load(file),
                trace,
                settings=Settings(),
                policy=Policy(sandbox=not no_sandbox, confirm=confirm),
                log=log,
                model=model,
                approve=terminal.approve,
                on_step=terminal.Progress(),
                say=terminal.say,
            ) as members,
        ):
            report = members.run(requests, allow)
    if as_json:
        show_json(report.to_dict() | {"trace": str(trace.path), "log": str(log)})
    for outcome in report.outcomes:
        if not outcome.replied:
            terminal.say(outcome.message, fg="red")
        elif not as_json:
            click.echo(inert(outcome.message))
    terminal.say(
        f"{counted(len(report.hand_overs), 'hand-over')}; coordinator calls: "
        f"{report.coordinator_calls} made, {report.calls_avoided} avoided; "
        f"tokens {spending(report.usage)}\nDecisions are in {log}"
    )
    sys.exit(terminal.exit_code(report.outcomes[-1].status))
