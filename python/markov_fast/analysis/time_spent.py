"""Where the wall time of runs went.

Traces do not record waiting for approval, so these calls are taken to have waited:

- A question to the user, or a plan to accept.
- A call that was refused after over 8 s.
- A tool that took over 8 s to read or edit a file.
- A command that only looks, such as `git status`, and took over 8 s, if a tenth of its program's
  calls take at most 1 s.
- A search, formatter, copy or commit, likewise, in a run with a wait of the first three kinds. In
  any other run with several prompts, it must also take ten times its program's median.

The last three apply only to runs without a verdict, since nobody attends a benchmark.
"""

from dataclasses import dataclass, replace
from typing import Self

from markov_fast import _core
from markov_fast._sanitize import masked, shortened
from markov_fast.analysis.plain_data import Undefined
from markov_fast.archive.view import View

_MOST_LISTED, _LONGEST_INPUT = 20, 200


@dataclass(frozen=True)
class LongestCall:
    seconds: float
    run_id: str
    step: int | None
    """From 1. None for a sub-agent's call."""
    input: str | None

    def unquoted(self) -> Self:
        return replace(self, input=None)


@dataclass(frozen=True)
class SlowProgram:
    """Over its calls that did not wait for approval."""

    program: str
    calls: int
    seconds: float
    median_seconds: float
    longest: LongestCall


@dataclass(frozen=True)
class WaitingProgram:
    program: str
    calls: int
    waits: int
    seconds: float


@dataclass(frozen=True)
class TimeFacts:
    total_seconds: float
    """Summed over runs, each from its first time to its last."""
    runs: int
    untimed_runs: int
    by_source: dict[str, float]
    """Sums to the total."""
    by_program: dict[str, float]
    """Sums to `by_source["tools"]`."""
    slowest: tuple[SlowProgram, ...]
    waiting: tuple[WaitingProgram, ...]


def time_spent(view: View) -> TimeFacts | Undefined:
    found = _core.time_spent(view.core)
    if found is None:
        return Undefined("the times of calls are kept only with details")
    (wall, model, away, undivided, unexplained), runs, programs = found
    by_program: dict[str, int] = {}
    slow, waiting = [], []
    for name, calls, ran, running, unplaced, waited, waits, median, longest in programs:
        program = masked(name) or "(no tool)"
        by_program[program] = by_program.get(program, 0) + running
        if longest and running + unplaced:
            slow.append((running + unplaced, program, ran, median, longest))
        if waits:
            waiting.append(WaitingProgram(program, calls, waits, waited / 1000))
    if not wall and not slow:
        return Undefined("these runs record no times or durations of calls")
    parts = {
        "model": model,
        "tools": sum(by_program.values()),
        "approval": sum(program[5] for program in programs),
        "away": away,
        "undivided": undivided,
        "unexplained": unexplained,
    }

    def longest_call(time: int, run: int, step: int | None, input: str) -> LongestCall:
        words = shortened(" ".join(masked(input).split()), _LONGEST_INPUT)
        return LongestCall(
            time / 1000, view.core.names_of(run)[0], step if step is None else step + 1, words
        )

    slow.sort(key=lambda it: (-it[0], it[1]))
    waiting.sort(key=lambda it: (-it.waits, -it.seconds, it.program))
    ranked = sorted(by_program.items(), key=lambda it: (-it[1], it[0]))
    return TimeFacts(
        total_seconds=wall / 1000,
        runs=runs,
        untimed_runs=len(view.rows) - runs,
        by_source={name: time / 1000 for name, time in parts.items()},
        by_program={name: time / 1000 for name, time in ranked if time},
        slowest=tuple(
            SlowProgram(program, calls, time / 1000, median / 1000, longest_call(*longest))
            for time, program, calls, median, longest in slow[:_MOST_LISTED]
        ),
        waiting=tuple(waiting[:_MOST_LISTED]),
    )
