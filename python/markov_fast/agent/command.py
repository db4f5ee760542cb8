"""The `markov` command."""

import json
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from markov_fast import __version__
from markov_fast.agent import headless
from markov_fast.agent.readout import inert, spending
from markov_fast.errors import InputError

if TYPE_CHECKING:
    from markov_fast.agent.bash import Shell
    from markov_fast.agent.runtime import Limits
    from markov_fast.agent.trace import Trace

_POSITIVE = click.FloatRange(min=0, min_open=True)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-p",
    "--print",
    "task",
    is_flag=False,
    flag_value="",
    metavar="[TASK]",
    help="Do TASK without the app and print the reply. Leave TASK out to finish a resumed run.",
)
@click.option(
    "--resume",
    is_flag=False,
    flag_value="",
    metavar="[RUN]",
    help="Carry on a saved run, by id or path.  [default: this folder's latest]",
)
@headless.shared_options
@click.option("--network", is_flag=True, help="Let sandboxed commands use the network.")
@click.option("--max-steps", type=click.IntRange(min=1), metavar="N", help="[default: 100]")
@click.option("--max-cost", type=_POSITIVE, metavar="USD", help="[default: 3]")
@click.option("--max-time", type=_POSITIVE, metavar="SECONDS", help="[default: 3600]")
@click.option("--command-timeout", type=_POSITIVE, metavar="SECONDS", help="[default: 120]")
@click.version_option(__version__, message="markov %(version)s")
def main(
    *,
    task: str | None,
    resume: str | None,
    model: str | None,
    working_dir: Path | None,
    confirm: bool | None,
    no_sandbox: bool,
    as_json: bool,
    network: bool,
    max_steps: int | None,
    max_cost: float | None,
    max_time: float | None,
    command_timeout: float | None,
) -> None:
    """A coding agent that keeps a state instead of a history, so its prompt does not grow.

    Limits apply to each task. Runs are saved in ~/.markov/runs, which `markov-fast analyze` reads.
    """
    if task is not None and not task.strip() and resume is None:
        raise click.UsageError("-p needs a task, or --resume")
    if as_json and task is None:
        raise click.UsageError("--json goes with -p")
    with headless.guarded():
        from markov_fast.agent.bash import Policy, Shell
        from markov_fast.agent.providers import ModelId
        from markov_fast.agent.runtime import Limits
        from markov_fast.agent.trace import Trace
        from markov_fast.agent.user_settings import UserSettings

        try:
            limits = Limits(
                steps=max_steps or Limits.steps,
                cost_usd=max_cost or Limits.cost_usd,
                seconds=max_time or Limits.seconds,
            )
        except ValueError as error:
            raise click.UsageError(str(error)) from None
        timeout = command_timeout or Policy.timeout
        policy = Policy(sandbox=not no_sandbox, confirm=confirm, network=network, timeout=timeout)
        if model is not None:
            ModelId.parse(model)
        settings, folder = UserSettings(), working_dir or Path.cwd().resolve()
        trace = Trace(folder) if resume is None else Trace.resume(resume, folder)
        folder = working_dir or trace.working_dir
        with closing(trace), closing(Shell(folder, settings, policy, headless.approve)) as shell:
            model = model or (trace.request and trace.request.model) or settings.model
            if task is not None:
                sys.exit(_print(task, model, shell, trace, limits, as_json=as_json))
            if not (sys.stdin.isatty() and sys.stderr.isatty()):
                raise InputError("the app needs a terminal; use -p TASK to run without it")
            from markov_fast.agent.tui.app import MarkovApp

            MarkovApp(model, settings, shell, trace, limits).run()
            if trace.steps:
                headless.say(f"To carry on: markov --resume {trace.path.stem}")


def _print(
    task: str, model: str, shell: "Shell", trace: "Trace", limits: "Limits", *, as_json: bool
) -> int:
    from markov_fast.agent.client import ModelClient
    from markov_fast.agent.coder import CodingAgent
    from markov_fast.agent.runtime import Budget
    from markov_fast.report.wording import counted

    client = ModelClient(model, on_retry=headless.say)
    headless.say(f"{client} in {shell.folder} ({shell.mode})")
    outcome = CodingAgent(client, shell, trace, headless.StepPrinter()).turn(task, Budget(limits))
    if as_json:
        click.echo(json.dumps(outcome.to_dict() | {"trace": str(trace.path)}, indent=2))
    elif outcome.replied:
        click.echo(inert(outcome.message))
    if not outcome.replied:
        headless.say(outcome.message, fg="red")
        headless.say(f"To carry on: markov --resume {trace.path.stem} -p")
    headless.say(f"{counted(outcome.steps, 'step')}; tokens {spending(outcome.usage)}", dim=True)
    return headless.exit_code(outcome.status)
