"""What `guard --replay` reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from markov_fast.analysis.naming import Names
from markov_fast.analysis.stopping import stopping
from markov_fast.api.result import Paged
from markov_fast.archive import Archive
from markov_fast.archive.request import Reading
from markov_fast.archive.view import View
from markov_fast.report.opening import Opener
from markov_fast.report.sentences import replayed
from markov_fast.report.sentences.replayed import WarnedRun, WordedReplay

if TYPE_CHECKING:
    from rich.console import RenderableType


@dataclass(frozen=True)
class Replay(WordedReplay, Paged):
    _reading: Reading = field(repr=False, compare=False)

    def _screen(self, full: bool = False) -> RenderableType:
        from markov_fast.report.terminal.replay_screen import replay_screen

        notes = [note for note in self.notes if note != self._reading.kept]
        return replay_screen(self, notes, self._reading.filtered_from, full)

    def _page(self, inputs: bool) -> str:
        from markov_fast.report.html.replay_page import replay_page

        return replay_page(self, inputs)


def replay(archive: Archive, max_steps: int | None, max_cost: float | None, seed: int) -> Replay:
    view, opener = View(archive), Opener(archive)
    found, warned = stopping(view, max_steps, max_cost, seed)
    held, names = found.trial.held_out, Names(view)
    runs = [
        WarnedRun(
            names.of(run).id,
            names.of(run).variant,
            tuple(warnings),
            opener.command(run, warnings[0].first_step, warnings[0].step),
        )
        for run, warnings in warned.items()
    ]
    caveats = filter(None, [opener.caveat] * bool(runs))
    return Replay(
        **vars(found),
        summary=replayed.summary(found),
        recommended=held.name if held and found.trial.outcome == "holds" else None,
        recommendation=replayed.recommendation(found),
        warned_runs=tuple(runs),
        notes=(*replayed.notes(found, bool(view.roles)), *caveats, *view.reading.notes),
        seed=seed,
        _reading=view.reading,
    )
