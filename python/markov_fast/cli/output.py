"""All that a command prints: results to standard output, and everything else to standard error.

Whatever comes here is masked and escaped, whether or not that was done before.
"""

from __future__ import annotations

import json
import os
import shutil
import sys
from typing import TYPE_CHECKING, NoReturn

import click

from markov_fast._sanitize import masked_data, safe_lines
from markov_fast.report.terminal.progress_bar import out_of_the_way

if TYPE_CHECKING:
    from rich.console import RenderableType

    from markov_fast.analysis.loaded import Loaded


def note(message: str, label: str = "", colour: str | None = None) -> None:
    label = click.style(label, fg=colour, bold=True) * bool(label)
    with out_of_the_way():
        click.echo(label + safe_lines(message), err=True)


def confirm(question: str) -> bool:
    with out_of_the_way():
        return click.confirm(safe_lines(question), err=True)


def warn(message: str) -> None:
    note(message, "Warning: ", "yellow")


def warn_of_input(loaded: Loaded) -> None:
    """The last warning, if it came of analysing: reading has issued the others."""
    if loaded.is_misclassified:
        warn(loaded.warnings[-1])


def fail(message: str) -> NoReturn:
    note(message, "Error: ", "red")
    sys.exit(2)


def show(view: RenderableType) -> None:
    _write(_rendered(view))


def page(view: RenderableType) -> None:
    """As `show`, but on a terminal what is longer than the screen goes through a pager."""
    text = _rendered(view)
    is_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    if is_terminal and text.count("\n") + 1 >= shutil.get_terminal_size().lines:
        # As git does: keep the colours, and leave the text on the screen afterwards.
        os.environ.setdefault("LESS", "FRX")
        with out_of_the_way():
            click.echo_via_pager(text)
    else:
        _write(text)


def _rendered(view: RenderableType) -> str:
    from markov_fast.report.terminal.console import Screened, as_text, console

    screen = console()
    if not screen.is_terminal:
        return as_text(view)
    with screen.capture() as captured:
        screen.print(Screened(view), crop=False)
    return captured.get().removesuffix("\n")


def show_json(data: object) -> None:
    _write(json.dumps(masked_data(data), indent=2, allow_nan=False))


def print_text(text: str) -> None:
    _write(safe_lines(text, keeps_ids=True))


def _write(text: str) -> None:
    try:
        with out_of_the_way():
            click.echo(text, color=True)
    except OSError as error:
        # Nothing more can be written, and the flush at exit must not try.
        sys.stdout = None
        if not isinstance(error, BrokenPipeError):
            fail(f"standard output cannot be written: {error.strerror}.")
