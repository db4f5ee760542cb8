"""A progress bar on standard error, for work that turns out to be long."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from markov_fast.archive.request import watched

_PATIENCE_SECONDS = 0.4


@contextmanager
def progress_bar(label: str = "Readout") -> Iterator[None]:
    began = time.monotonic()
    bars: list[Any] = []

    def advance(done: int, expected: int) -> None:
        if time.monotonic() - began < _PATIENCE_SECONDS:
            return
        if not bars:
            from rich.progress import Progress

            from markov_fast.report.terminal.console import console

            bar = Progress(console=console(stderr=True, markup=True), transient=True)
            bars.extend((stack.enter_context(bar), bar.add_task(label)))
        bars[0].update(bars[1], completed=done, total=expected or None)

    with ExitStack() as stack:
        if sys.stderr.isatty():
            stack.enter_context(watched(advance))
        yield
