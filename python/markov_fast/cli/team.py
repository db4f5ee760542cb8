"""`markov-fast team`."""

import sys
from contextlib import closing
from pathlib import Path

import click

from markov_fast.agent import headless
from markov_fast.agent.readout import inert, spending
from markov_fast.cli.output import show_json


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("requests", nargs=-1, required=True, metavar="REQUEST...")
@headless.shared_options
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
    with headless.guarded():
        from markov_fast.agent.bash import Policy
        from markov_fast.agent.standard_input import StandardInput
        from markov_fast.agent.team import Team
        from markov_fast.agent.team_file import TeamFile
        from markov_fast.agent.trace import Trace
        from markov_fast.agent.user_settings import UserSettings, private_folder
        from markov_fast.report.wording import counted

        log = log or private_folder("decisions") / f"{file.stem}.jsonl"
        with (
            closing(Trace(working_dir or Path.cwd().resolve(), team=file.stem)) as trace,
            Team(
                TeamFile.load(file),
                trace,
                settings=UserSettings(),
                policy=Policy(sandbox=not no_sandbox, confirm=confirm),
                log=log,
                model=model,
                approve=headless.approver(StandardInput()),
                on_step=headless.StepPrinter(),
                say=headless.say,
            ) as members,
        ):
            report = members.run(requests, allow)
    if as_json:
        show_json(report.to_dict() | {"trace": str(trace.path), "log": str(log)})
    for outcome in report.outcomes:
        if not outcome.replied:
            headless.say(outcome.message, fg="red")
        elif not as_json:
            click.echo(inert(outcome.message))
    headless.say(
        f"{counted(len(report.hand_overs), 'hand-over')}; coordinator calls: "
        f"{report.coordinator_calls} made, {report.calls_avoided} avoided; "
        f"tokens {spending(report.usage)}\nDecisions are in {log}"
    )
    sys.exit(headless.exit_code(report.outcomes[-1].status))
