"""What `markov -p` and `markov-fast team` share: options, progress, questions and exit codes."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from markov_fast.agent.readout import UNPRICED, inert
from markov_fast.agent.requirements import require_extra
from markov_fast.errors import MarkovError

if TYPE_CHECKING:
    from markov_fast.agent.trace import Step

Command = TypeVar("Command", bound=Callable[..., Any])

_SHOWN_CHARS = 600

_OPTIONS = [
    click.option(
        "--model",
        metavar="PROVIDER:ID",
        help="Such as anthropic:claude-sonnet-5-5, or local:NAME@http://localhost:8080/v1.",
    ),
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
    click.option("--no-sandbox", is_flag=True, help="Do not confine commands with bubblewrap."),
    click.option("--json", "as_json", is_flag=True, help="Print the outcome as JSON."),
]


def shared_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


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
    return {"replied": 0, "model_error": 2, "unconfirmed": 2, "cancelled": 130}.get(status, 1)


def say(text: str, **style: Any) -> None:
    click.secho(inert(text), err=True, **style)


def approve(_command: str) -> bool:
    """Ask about the command that `StepPrinter` has just shown."""
    from markov_fast.agent.runtime import Stopped

    click.echo("    Run it? [y/N] ", nl=False, err=True)
    if not (answer := sys.stdin.readline()):
        click.echo(err=True)
        raise Stopped(
            "unconfirmed",
            "Commands need confirming, but there is no input to read. Install bubblewrap for a "
            "sandbox, or waive confirmation with --no-confirm.",
        )
    return answer.strip().lower() in ("y", "yes")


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
            say(f"{step.number:>3} $ {step.command}", bold=True)
