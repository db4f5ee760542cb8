"""Where the time went, in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.time_spent import TimeFacts
from markov_fast.report.wording import counted, listed, whole_percent

_SOURCES = {
    "model": "the model",
    "tools": "tools",
    "approval": "waiting for approval",
    "away": "the user being away",
    "undivided": "the model and tools together",
    "unexplained": "unexplained",
}
_AT_WORK = ("model", "tools", "approval", "undivided")


@dataclass(frozen=True)
class WordedTime(TimeFacts):
    summary: tuple[str, ...]

    @property
    def parts(self) -> list[tuple[str, str, str]]:
        """The name, the time and the share of each that took any."""
        return [
            (_SOURCES[source], duration(time), whole_percent(time / self.total_seconds))
            for source, time in self.by_source.items()
            if time
        ]

    @staticmethod
    def shown(seconds: float) -> str:
        return duration(seconds)


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.{1 if seconds < 9.95 else 0}f} s"
    if seconds < 3570:
        return f"{seconds / 60:.{1 if seconds < 597 else 0}f} min"
    return f"{seconds / 3600:,.{1 if seconds < 359_820 else 0}f} h"


def word_time(found: TimeFacts | Undefined) -> WordedTime | Undefined:
    if isinstance(found, Undefined):
        return found
    return WordedTime(**vars(found), summary=tuple(_summary(found)))


def _summary(found: TimeFacts) -> Iterator[str]:
    parts, total = found.by_source, found.total_seconds
    if not total:
        yield "These runs record how long calls took, but not when, so their wall time is unknown."
        return
    working = sum(parts[source] for source in _AT_WORK)
    opening = f"{counted(found.runs, 'run')} took {duration(total)} in all"
    if working and working > parts["undivided"]:
        shares = [
            f"{whole_percent(parts[source] / working)} {_SOURCES[source]}"
            for source in _AT_WORK
            if parts[source]
        ]
        if working < total * 0.995:
            opening += f". The agent was working on a prompt for {duration(working)} of it"
        yield f"{opening}: {listed(shares)}."
    else:
        yield f"{opening}."
    if parts["undivided"]:
        yield (
            "Where a trace has only one time for each call, the model cannot be told from its "
            "tools, and what came before the first time or after the last is missing."
        )
    if parts["approval"]:
        yield (
            "Waiting for approval is inferred from calls that should take no time. It is a lower "
            "bound: before a test or a build, it counts as that program's time."
        )
    if parts["unexplained"]:
        yield "Unexplained time is a silence too long for a reply or call, as on a closed laptop."
    if untimed := found.untimed_runs:
        yield f"Left out {counted(untimed, 'run')} with fewer than two timestamps."
