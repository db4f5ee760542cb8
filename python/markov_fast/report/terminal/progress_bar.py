"""A line of progress on standard error, for work that turns out to be long.

A thread of its own draws it, so it moves whatever the work is doing. It never hides the cursor,
which a killed process could not bring back.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from markov_fast import _progress

_PATIENCE_SECONDS, _FRAME_SECONDS = 0.3, 0.1
_BAR_WIDTH, _PULSE_WIDTH = 24, 4


class _Line:
    """What is on the screen now."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.quiet_since = time.monotonic()
        self._width = 0

    def draw(self, words: str) -> None:
        with self.lock, suppress(OSError, ValueError):
            if words or self._width:
                words = words[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1]
                sys.stderr.write(f"\r{words:<{self._width}}\r")
                sys.stderr.flush()
                self._width = len(words)


_line = _Line()


@contextmanager
def progress_bar() -> Iterator[None]:
    """Shows the stages that are named within, if standard error is a terminal."""
    _progress.begin(None)
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    is_over = threading.Event()
    drawer = threading.Thread(target=_draw_until, args=(is_over,), daemon=True)
    drawer.start()
    try:
        yield
    finally:
        is_over.set()
        drawer.join()
        _line.draw("")


@contextmanager
def out_of_the_way() -> Iterator[None]:
    """For anything else that uses the terminal."""
    with _progress.stage(None):
        _line.draw("")
        yield
        _line.quiet_since = time.monotonic()


def _draw_until(is_over: threading.Event) -> None:
    began = _line.quiet_since = time.monotonic()
    while not is_over.wait(_FRAME_SECONDS):
        with _line.lock:
            stage, now = _progress.now(), time.monotonic()
            is_shown = stage.label and now - _line.quiet_since >= _PATIENCE_SECONDS
            _line.draw(_words(stage, now - began) if is_shown else "")


def _words(stage: _progress.Stage, seconds: float) -> str:
    if stage.done < stage.expected:
        bar = "=" * (_BAR_WIDTH * stage.done // stage.expected)
        share = f" {100 * stage.done // stage.expected}%"
    else:
        room = _BAR_WIDTH - _PULSE_WIDTH
        bar = " " * (room - abs(int(seconds / _FRAME_SECONDS) % (2 * room) - room))
        bar, share = bar + "=" * _PULSE_WIDTH, ""
    return f"{stage.label} [{bar:<{_BAR_WIDTH}}]{share} {seconds:.0f} s"
