"""What the commands without an app share: options, progress, questions and exit codes."""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from markov_fast._sanitize import masked, masked_data, printable, safe_lines
from markov_fast.agent.readout import UNPRICED, changed_files, inert
from markov_fast.agent.requirements import require_extra
from markov_fast.errors import MarkovError

if TYPE_CHECKING:
    from markov_fast.agent.changes import Change
    from markov_fast.agent.runtime import Limits
    from markov_fast.agent.standard_input import StandardInput
    from markov_fast.agent.trace import Step

Command = TypeVar("Command", bound=Callable[..., Any])

_SHOWN_CHARS = 600
_SHOWN_FILES = 30

_POSITIVE = click.FloatRange(min=0, min_open=True)


def _options(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


model_option = click.option(
    "--model",
    metavar="PROVIDER:ID",
    help="Such as anthropic:claude-sonnet-5-5, or local:NAME@http://localhost:8080/v1.",
)
sandbox_option = click.option(
    "--no-sandbox", is_flag=True, help="Do not confine commands with bubblewrap."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the outcome as JSON.")
shared_options = _options(
    model_option,
    click.option(
        "--working-dir",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        help="The project's folder.  [default: this one]",
    ),
    click.option(
        "--confirm/--no-confirm",
        default=None,
        help="Ask before each command.  [default: only without a sandbox]",
    ),
    sandbox_option,
    json_option,
)
bound_options = _options(
    click.option("--network", is_flag=True, help="Let sandboxed commands use the network."),
    click.option("--max-steps", type=click.IntRange(min=1), metavar="N", help="[default: 100]"),
    click.option("--max-cost", type=_POSITIVE, metavar="USD", help="[default: 3]"),
    click.option("--max-time", type=_POSITIVE, metavar="SECONDS", help="[default: 3600]"),
    click.option("--command-timeout", type=_POSITIVE, metavar="SECONDS", help="[default: 120]"),
)


def limits_of(steps: int | None, cost_usd: float | None, seconds: float | None) -> "Limits":
    from markov_fast.agent.runtime import Limits

    try:
        return Limits(
            steps=steps or Limits.steps,
            cost_usd=cost_usd or Limits.cost_usd,
            seconds=seconds or Limits.seconds,
        )
    except ValueError as error:
        raise click.UsageError(str(error)) from None


@contextmanager
def guarded() -> Iterator[None]:
    """Turn faults into a message and exit 2, and being told to end into Ctrl-C."""
    if sys.platform == "win32":
        say("Error: the agent needs Linux or macOS. On Windows, run it in WSL.")
        sys.exit(2)
    endings = (signal.SIGTERM, signal.SIGHUP)
    before = {
        number: signal.signal(number, signal.default_int_handler)
        for number in endings
        if signal.getsignal(number) == signal.SIG_DFL
    }
    try:
        require_extra()
        yield
    except (MarkovError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(exit_code("cancelled"))
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def exit_code(status: str) -> int:
    faults = dict.fromkeys(("model_error", "sandbox_error", "unconfirmed"), 2)
    return {"replied": 0, "cancelled": 130, **faults}.get(status, 1)


def say(text: str, **style: Any) -> None:
    click.secho(inert(masked(text)), err=True, **style)


def conclude(result: str | dict[str, Any]) -> None:
    """To standard output, as words or as JSON."""
    is_words = isinstance(result, str)
    click.echo(safe_lines(str(result)) if is_words else json.dumps(masked_data(result), indent=2))


def approver(
    source: "StandardInput", checkpoint: Callable[[], None] = lambda: None
) -> Callable[[str], bool]:
    """Asks about the command that `StepPrinter` has just shown."""
    from markov_fast.agent.runtime import Stopped

    def approve(_command: str) -> bool:
        click.echo("    Run it? [y/N] ", nl=False, err=True)
        if not (answer := source.answer(checkpoint)):
            click.echo(err=True)
            raise Stopped(
                "unconfirmed",
                "Commands need confirming, but there is no input to read. Install bubblewrap for "
                "a sandbox, or waive confirmation with --no-confirm.",
            )
        return answer.strip().lower() in ("y", "yes")

    return approve


def say_changes(changes: "list[Change]", *, is_partial: bool) -> None:
    say(changed_files(len(changes), is_partial=is_partial) + (":" if changes else "."))
    for change in changes[:_SHOWN_FILES]:
        say(f"  {printable(str(change))}")
    if len(changes) > _SHOWN_FILES:
        say(f"  and {len(changes) - _SHOWN_FILES:,} more, which --json lists")


class StepPrinter:
    """Prints steps to standard error as they happen."""

    def __init__(self) -> None:
        self._has_warned = False

    def __call__(self, step: "Step") -> None:
        from markov_fast.agent.runtime import clip

        if step.usage.cost_usd is None and not self._has_warned:
            self._has_warned = True
            say(UNPRICED, fg="yellow")
        if step.result:
            for line in clip(step.result.observation, _SHOWN_CHARS).splitlines():
                say(f"    {line}", dim=True)
            if step.warning:
                say(f"    {step.warning}", fg="yellow")
        elif step.command:
            # Whoever approves a command must see all of it, so nothing in it is masked.
            click.secho(inert(f"{step.number:>3} $ {step.command}"), err=True, bold=True)
