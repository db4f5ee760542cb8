"""Ends a command soon after Ctrl-C, even inside a library's call that never looks for signals."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from markov_fast import _progress
from markov_fast._drafts import remove_unfinished
from markov_fast.report.terminal.progress_bar import out_of_the_way

_GRACE_SECONDS = 0.2
INTERRUPTED = 128 + signal.SIGINT


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """For a whole process. Nothing is lost by it, since every write survives a kill."""
    if sys.platform != "win32":
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        threading.Thread(target=_watch, args=(signals,), daemon=True).start()
    try:
        yield
    except SystemExit as ending:
        # Freeing a large archive piece by piece would take longer than all the rest.
        if ending.code == INTERRUPTED and _may_end_at_once():
            _end(INTERRUPTED)
        raise


def _watch(signals: int) -> None:
    while True:
        number = os.read(signals, 1)[0]
        if number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) and _may_end_at_once():
            time.sleep(_GRACE_SECONDS)
            _end(128 + number)


def _may_end_at_once() -> bool:
    """A pager, a team of agents and Ray have other processes to see to."""
    return _progress.now().label is not None and "ray" not in sys.modules


def _end(status: int) -> NoReturn:
    with out_of_the_way():
        remove_unfinished()
        os._exit(status)
