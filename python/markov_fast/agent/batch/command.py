"""The options of `markov batch`."""

import math
import sys
from pathlib import Path

import click

from markov_fast.agent import headless

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("tasks", type=_FILE)
@click.option(
    "-o",
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where the runs go. Several variants can share it.",
)
@click.option("--variant", required=True, metavar="NAME", help="What `compare` calls these runs.")
@click.option("--instructions", type=_FILE, help="Give the agent this text with every task.")
@click.option(
    "--repeats",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Runs of each task.  [default: 1]",
)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Runs at a time.  [default: 1]",
)
@click.option(
    "--max-total-cost",
    type=click.FloatRange(min=0, min_open=True),
    default=math.inf,
    metavar="USD",
    help="For the variant, with what earlier starts spent. The other limits are for each run.",
)
@click.option(
    "--command",
    metavar="TEMPLATE",
    help="Run another agent, unconfined, that prints its trace. {prompt} stands for the prompt.",
)
@headless.model_option
@headless.sandbox_option
@click.option("--no-confirm", is_flag=True, help="Go ahead even without a sandbox.")
@headless.bound_options
@headless.json_option
def batch(
    *,
    tasks: Path,
    out: Path,
    variant: str,
    instructions: Path | None,
    repeats: int,
    jobs: int,
    max_total_cost: float,
    command: str | None,
    model: str | None,
    no_sandbox: bool,
    no_confirm: bool,
    network: bool,
    max_steps: int | None,
    max_cost: float | None,
    max_time: float | None,
    command_timeout: float | None,
    as_json: bool,
) -> None:
    """Run an agent on a set of tasks, for `markov-fast compare`.

    TASKS is JSON Lines or any table, with task_id, prompt, folder (relative to TASKS) and check,
    a shell command whose exit code 0 is a pass. Each run works in its own copy of the folder.
    Run the same command again to carry on.
    """
    if not (variant.strip() and variant.isprintable()):
        raise click.UsageError("--variant needs a name, on one line")
    if math.isnan(max_total_cost):
        raise click.UsageError("--max-total-cost must be above zero")
    if command is not None and (model or max_steps or max_cost):
        raise click.UsageError(
            "--model, --max-steps and --max-cost do not reach another agent; "
            "put its own options in --command"
        )
    with headless.guarded():
        from markov_fast.agent.bash import Policy
        from markov_fast.agent.batch import launch, players
        from markov_fast.agent.batch.runner import Runner
        from markov_fast.agent.batch.store import Store
        from markov_fast.agent.user_settings import UserSettings

        settings, limits = UserSettings(), headless.limits_of(max_steps, max_cost, max_time)
        timeout = command_timeout or Policy.timeout
        policy = Policy(sandbox=not no_sandbox, confirm=False, network=network, timeout=timeout)
        text = launch.read_instructions(instructions) if instructions else ""
        planned = launch.plan(tasks, repeats, limits if command is None else None)
        player: players.Player
        if command is None:
            player = players.OwnAgent(model or settings.model, text, limits, headless.say)
            mode = launch.confinement(settings, policy, may_lack=no_confirm)
        else:
            player = players.OtherAgent(command, text, limits.seconds)
            mode = f"UNCONFINED; checks: {launch.confinement(settings, policy, may_lack=True)}"
        with Store(out, variant.strip()) as store:
            runner = Runner(player, store, settings, policy, max_total_cost, launch.say_start)
            sys.exit(launch.carry_out(runner, planned, jobs, mode, as_json=as_json))
