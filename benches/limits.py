"""Promises about memory, scaling, start-up and single commands: each a figure and its bound."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from benches import checks
from benches.spec import REAL_RUNS, START, runs_path, truth_path
from benches.trials import OURS, Measured, Trial, call
from benches.workloads import (
    ANALYZE,
    RAW_20M,
    SESSION_FILES,
    SHUFFLED,
    UNORDERED,
    W1,
    W2,
    W4,
    counting,
    events,
)

# Ten times the events may take this much longer and still count as linear.
LINEAR = 12


@dataclass(frozen=True)
class Limit:
    name: str
    title: str
    trials: tuple[Trial, ...]
    # From the trials' measurements to the figure and its bound.
    judge: Callable[..., tuple[float, float | None]]
    unit: str
    at_least: bool = False


def heap(counted: Measured, bytes_an_event: int = 0) -> tuple[float, float]:
    """150 MB, 48 bytes a run and the runs table."""
    assert counted.path is not None
    truth, table = np.load(truth_path(counted.path)), runs_path(counted.path).stat().st_size
    allowed = 48 * truth[:, START].sum() + table + bytes_an_event * truth[:, :START].sum()
    return counted.heap_mb, 150 + float(allowed) / 1e6


def thread_gain(name: str, trial: Trial, least: float) -> Limit:
    trials = tuple(
        replace(trial, name=f"{OURS}-{n}", call=call(trial.call.function, threads=n))
        for n in (1, 2)
    )
    return Limit(
        f"threads-{name}",
        f"Two threads against one, {name}",
        trials,
        lambda one, two: (one.seconds / two.seconds, least),
        "×",
        at_least=True,
    )


def study(function: str, size: int) -> Trial:
    return Trial("study", None, call(function), size=size)


def reported(figure: str, bound: float | None) -> Callable[[Measured], tuple[float, float | None]]:
    return lambda measured: (measured.figures[figure], bound)


def python(name: str, *arguments: str) -> Trial:
    return Trial(name, None, call("trials:run_python", arguments=arguments))


def start_up(name: str, title: str, *arguments: str) -> Limit:
    return Limit(
        f"startup-{name}",
        f"{title}, against `import pandas`",
        (python(OURS, *arguments), python("pandas", "-c", "import pandas")),
        lambda ours, pandas: (ours.seconds, pandas.seconds),
        " s",
    )


HUGE = counting(events("w1-200m.arrow", 200))
COMPACT = Trial(OURS, RAW_20M, call("ours:load_compactly"), checks.size)
COMMAND = replace(python(OURS, "-m", "markov_fast", "analyze", str(REAL_RUNS)), needs=REAL_RUNS)
COST = Trial(f"{OURS}-cost", W4.input, call("ours:cost"), checks.cost)
LOAD = Trial(f"{OURS}-load", W4.input, call("ours:load_sessions"))
HUGE_SESSIONS = replace(SESSION_FILES, file="w4-5g", size=5000)
HUGE_COST = replace(COST, name=f"{OURS}-cost-5g", input=HUGE_SESSIONS)
NUMPY = replace(SHUFFLED, name="pyarrow+numpy", call=UNORDERED["pyarrow+numpy"])
FIND, TREND = study("find:figures", 20_000_000), study("trend:figures", 1_000_000)

LIMITS = [
    Limit(
        "W3-shuffled-numpy",
        "Count 20M states, shuffled, against NumPy",
        (SHUFFLED, NUMPY),
        lambda ours, numpy: (numpy.seconds / ours.seconds, 10),
        "×",
        at_least=True,
    ),
    Limit(
        "page",
        "The HTML page for 1M runs",
        (study("page:figures", 1_000_000),),
        reported("seconds", 5),
        " s",
    ),
    Limit(
        "find",
        "Steps a second that `find` searches for a simple pattern",
        (FIND,),
        reported("million_steps_a_second", 50),
        "M",
        at_least=True,
    ),
    Limit("trend", "`trend` on a year of 1M runs", (TREND,), reported("seconds", None), " s"),
    Limit(
        "trend-linearity",
        "Time of `trend`, 1M runs against 100,000",
        (TREND,),
        reported("times_a_tenth", LINEAR),
        "×",
    ),
    Limit(
        "heap-analyze",
        "Heap of `analyze`, 20M calls",
        (ANALYZE,),
        lambda analysed: (analysed.heap_mb, 900),
        " MB",
    ),
    Limit("heap-20M", "Heap of `count`, 20M states", (W1,), heap, " MB"),
    Limit("heap-200M", "Heap of `count`, 200M states", (HUGE,), heap, " MB"),
    Limit(
        "heap-load",
        "Heap of `load(details=False)`, 20M calls",
        (COMPACT,),
        lambda loaded: heap(loaded, bytes_an_event=16),
        " MB",
    ),
    Limit(
        "linearity",
        "Time of `count`, 200M states against 20M",
        (HUGE, W1),
        lambda large, small: (large.seconds / small.seconds, LINEAR),
        "×",
    ),
    Limit(
        "cost-load",
        "Time of `cost` against `load`, 500 MB of sessions",
        (COST, LOAD),
        lambda cost, load: (cost.seconds / load.seconds, 1.5),
        "×",
    ),
    Limit(
        "cost-linearity",
        "Time of `cost`, 5 GB of sessions against 500 MB",
        (HUGE_COST, COST),
        lambda large, small: (large.seconds / small.seconds, LINEAR),
        "×",
    ),
    thread_gain("W1", W1, 1.8),
    thread_gain("W2", W2, 1.8),
    thread_gain("W4", W4, 1.7),
    start_up("import", "`import markov_fast`", "-c", "import markov_fast"),
    start_up("help", "`markov-fast --help`", "-m", "markov_fast", "--help"),
    Limit(
        "startup-real",
        "`markov-fast analyze` on 1,044 real runs",
        (COMMAND,),
        lambda command: (command.seconds, 1),
        " s",
    ),
]
