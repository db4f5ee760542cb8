"""The `markov` command."""

import sys
from contextlib import closing
from pathlib import Path

import click

from markov_fast import __version__
from markov_fast.agent import headless
from markov_fast.agent.batch.command import batch
from markov_fast.errors import InputError


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[batch ...]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option(
    "-p",
    "--print",
    "task",
    is_flag=False,
    flag_value="",
    metavar="[TASK]",
    help="Do TASK without the app and print the reply. Piped input goes with it. Leave TASK "
    "out to finish a resumed run.",
)
@click.option(
    "--resume",
    is_flag=False,
    flag_value="",
    metavar="[RUN]",
    help="Carry on a saved run, by id or path.  [default: this folder's latest]",
)
@headless.shared_options
@headless.bound_options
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
    context = click.get_current_context()
    if context.invoked_subcommand:
        if any(value not in (None, False) for value in context.params.values()) or confirm is False:
            raise click.UsageError(f"give the options after `{context.invoked_subcommand}`")
        return
    if task is not None and not task.strip() and resume is None:
        raise click.UsageError("-p needs a task, or --resume")
    if as_json and task is None:
        raise click.UsageError("--json goes with -p")
    with headless.guarded():
        from markov_fast.agent.bash import Policy, Shell
        from markov_fast.agent.providers import ModelId
        from markov_fast.agent.trace import Trace
        from markov_fast.agent.user_settings import UserSettings

        limits = headless.limits_of(max_steps, max_cost, max_time)
        timeout = command_timeout or Policy.timeout
        policy = Policy(sandbox=not no_sandbox, confirm=confirm, network=network, timeout=timeout)
        if model is not None:
            ModelId.parse(model)
        settings, folder = UserSettings(), working_dir or Path.cwd().resolve()
        trace = Trace(folder) if resume is None else Trace.resume(resume, folder)
        folder = working_dir or trace.working_dir
        with closing(trace), closing(Shell(folder, settings, policy, lambda _: False)) as shell:
            model = model or (trace.request and trace.request.model) or settings.model
            if task is not None:
                from markov_fast.agent.one_task import do_task

                sys.exit(do_task(task, model, shell, trace, limits, as_json=as_json))
            if not (sys.stdin.isatty() and sys.stderr.isatty()):
                raise InputError("the app needs a terminal; use -p TASK to run without it")
            from markov_fast.agent.tui.app import MarkovApp

            app = MarkovApp(model, settings, shell, trace, limits)
            try:
                app.run()
            finally:
                app.trace.close()
            if app.trace.steps:
                headless.say(f"To carry on: markov --resume {app.trace.path.stem}")


main.add_command(batch)
