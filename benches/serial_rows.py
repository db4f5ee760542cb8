"""The serial share: how much of a call's time no number of cores could shorten.

The work is cut up as for 16 threads, but done on one and timed there. All time outside threaded
work is serial, Python's too. Of each spell of threaded work, so is its longest item or all that
is done under a lock in it, whichever is more. With a share `s`, Amdahl's law gives `n` cores a
gain of at most `1 / (s + (1 - s) / n)`.
"""

import time
from pathlib import Path

from benches.limits import Limit, reported
from benches.spec import runs_path
from benches.trials import OURS, Figures, Input, Trial, call
from benches.workloads import INTERLEAVED, RAW_20M, SHUFFLED, W1

THREADS = 16
MOST_PERCENT = 5


def figures(path: Path, reader: str, **options: object) -> Figures:
    import markov_fast as mf
    from markov_fast import _core

    read, held = getattr(mf, reader), []

    def work() -> None:
        # Letting go of the result is no part of making it.
        held.append(read(path, runs=runs_path(path), threads=THREADS, **options))

    began = time.perf_counter()
    shared = _core.shared_seconds(work)
    return Figures(percent=100 * (1 - shared / (time.perf_counter() - began)))


def serial(name: str, title: str, given: Input | None, function: str, **options: object) -> Limit:
    how = call("serial_rows:figures", reader=function, **options)
    trials = (Trial(f"{OURS}-serial", given, how),)
    title = f"Serial share of `{function}`, {title}"
    return Limit(f"serial-{name}", title, trials, reported("percent", MOST_PERCENT), "%")


LIMITS = [
    serial("count", "20M states", W1.input, "count"),
    serial("load", "20M states", W1.input, "load"),
    serial("load-interleaved", "20M states, interleaved", INTERLEAVED.input, "load"),
    serial("load-shuffled", "20M states, shuffled", SHUFFLED.input, "load"),
    serial("load-calls", "20M calls", RAW_20M, "load", taxonomy="coding"),
]
