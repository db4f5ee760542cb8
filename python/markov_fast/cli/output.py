"""Results go to standard output, and everything else to standard error."""

from __future__ import annotations

import json
import sys
from typing import TYPE_CHECKING, NoReturn

import click

from markov_fast._sanitize import printable

if TYPE_CHECKING:
    from rich.console import RenderableType


def note(message: str, label: str = "", colour: str | None = None) -> None:
    lines = "\n".join(map(printable, message.split("\n")))
    click.echo(click.style(label, fg=colour, bold=True) * bool(label) + lines, err=True)


def warn(message: str) -> None:
    note(message, "Warning: ", "yellow")


def fail(message: str) -> NoReturn:
    note(message, "Error: ", "red")
    sys.exit(2)


def show(view: RenderableType) -> None:
    from markov_fast.report.terminal.console import as_text, console

    screen = console()
    if screen.is_terminal:
        screen.print(view)
    else:
        _write(as_text(view))


def show_json(data: object) -> None:
    _write(json.dumps(data, indent=2, allow_nan=False))


def _write(text: str) -> None:
    try:
        click.echo(text)
    except OSError as error:
        # Nothing more can be written, and the flush at exit must not try.
        sys.stdout = None
        if not isinstance(error, BrokenPipeError):
            fail(f"standard output cannot be written: {error.strerror}.")
