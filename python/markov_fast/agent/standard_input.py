"""Standard input, which holds either material for the task or answers to confirmations.

If it is silent for the first 3 s or for 10 s later, is still open after 60 s, or passes 8 MiB, the
task starts with what has come, and a warning. Input that begins after the task has started counts
as answers. Where it is material, questions are asked on the terminal.
"""

import os
import select
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from markov_fast._files import decoded

_FIRST_SECONDS, _PAUSE_SECONDS, _ALL_SECONDS = 3.0, 10.0, 60.0
_POLL_SECONDS = 0.1
_MOST_BYTES = 8 << 20
_TERMINAL = "/dev/tty"
_ANSWERS = {b"y", b"yes", b"n", b"no"}


@dataclass(frozen=True)
class Piped:
    """`shortfall` says why `text` may not be all that was meant to come."""

    text: str = ""
    shortfall: str = ""


class StandardInput:
    def __init__(self) -> None:
        self._unread = bytearray()
        self._was_material = False

    def material(self, *, confirms: bool) -> Piped:
        """What was piped in, unless it is answers. Those are kept for `answer`."""
        if sys.stdin is None or sys.stdin.isatty():
            return Piped()
        data, shortfall = self._unread, ""
        deadline = time.monotonic() + _ALL_SECONDS
        while not shortfall:
            patience = _PAUSE_SECONDS if data else _FIRST_SECONDS
            if (chunk := _read(patience)) == b"":
                break
            data += chunk or b""
            if confirms and _begins_with_answer(data):
                return Piped()
            if chunk is None:
                shortfall = f"was silent for {patience:g} s"
            elif len(data) > _MOST_BYTES:
                shortfall = f"is longer than {_MOST_BYTES >> 20} MiB"
            elif time.monotonic() > deadline:
                shortfall = f"was still open after {_ALL_SECONDS:g} s"
        if not data.strip():
            return Piped(shortfall=shortfall)
        if shortfall and _begins_with_answer(data) and set(data[:999].lower()) <= set(b"yesno\r\n"):
            # As from `yes`, in a script that also runs where there is no sandbox.
            return Piped()
        self._was_material = True
        return Piped(decoded(bytes(data)).replace("\0", "\ufffd").strip("\n"), shortfall)

    def answer(self, checkpoint: Callable[[], None]) -> str:
        """The next line, or nothing if there is nobody to ask."""
        if self._was_material:
            # No line of a diff or a log may count as consent.
            with suppress(OSError), Path(_TERMINAL).open(errors="replace") as terminal:
                return terminal.readline()
            return ""
        while b"\n" not in self._unread and (chunk := _read(_POLL_SECONDS)) != b"":
            self._unread += chunk or b""
            checkpoint()
        line, end, self._unread = self._unread.partition(b"\n")
        return (line + end).decode(errors="replace")


def _begins_with_answer(data: bytearray) -> bool:
    """Endless empty lines are answers too: they decline."""
    first = bytes(data[:999]).lstrip().partition(b"\n")[0].strip().lower()
    return first in _ANSWERS or (not first and len(data) > 999)


def _read(seconds: float) -> bytes | None:
    """Empty at the end of the input, and None if nothing came in time."""
    if sys.stdin is None:
        return b""
    try:
        descriptor = sys.stdin.fileno()
    except (OSError, ValueError):
        # It was replaced by a stream in memory.
        with suppress(OSError, ValueError):
            return sys.stdin.read().encode(errors="replace")
        return b""
    try:
        return (
            os.read(descriptor, 1 << 16)
            if select.select([descriptor], [], [], seconds)[0]
            else None
        )
    except OSError:
        return b""
