"""Where the time went."""

from collections.abc import Sequence

from rich.console import RenderableType
from rich.text import Text

from markov_fast._sanitize import shortened
from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.time_spent import SlowProgram, WaitingProgram
from markov_fast.report.sentences.time_spent import WordedTime, duration
from markov_fast.report.terminal.console import bullets, section, table, text

_MOST_ROWS = 5


def time_section(time: WordedTime | Undefined, full: bool = False) -> RenderableType:
    if isinstance(time, Undefined):
        return section("Time", text(f"Time cannot be split: {time.reason}.", "dim"))
    most = None if full else _MOST_ROWS
    parts: list[RenderableType] = [bullets(time.summary)]
    if len(time.parts) > 1:
        sources = table(["wall time", "", "share"])
        for row in time.parts:
            sources.add_row(*row)
        parts += [Text(), sources]
    if time.slowest:
        parts += [Text(), _slowest(time.slowest[:most], full)]
    if time.waiting:
        parts += [Text(), _waiting(time.waiting[:most])]
    return section("Time", *parts)


def _slowest(programs: Sequence[SlowProgram], full: bool) -> RenderableType:
    grid = table(["slowest", "in all", "calls", "median", "longest", *["its call"] * full])
    if full:
        grid.columns[-1].justify = "left"
    for it in programs:
        times = duration(it.median_seconds), duration(it.longest.seconds)
        call = [text(shortened(it.longest.input or "", 40), "dim")] * full
        grid.add_row(text(it.program), duration(it.seconds), f"{it.calls:,}", *times, *call)
    return grid


def _waiting(programs: Sequence[WaitingProgram]) -> RenderableType:
    grid = table(["most often waits for approval", "waits", "of calls", "in all"])
    for it in programs:
        grid.add_row(text(it.program), f"{it.waits:,}", f"{it.calls:,}", duration(it.seconds))
    return grid
