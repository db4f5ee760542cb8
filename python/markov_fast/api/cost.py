"""`cost`, and what it returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Unpack

from markov_fast.analysis.cost.bill import bill, by_source
from markov_fast.analysis.cost.dearest import Context, context_of, dearest
from markov_fast.analysis.cost.doubts import doubts
from markov_fast.analysis.cost.savings import wastes
from markov_fast.analysis.time_spent import time_spent
from markov_fast.api.result import Paged
from markov_fast.archive import Archive
from markov_fast.archive.loading import LoadOptions, as_archive
from markov_fast.archive.request import Reading
from markov_fast.archive.sources import Source
from markov_fast.archive.view import View
from markov_fast.report.opening import Opener
from markov_fast.report.sentences.cost_findings import word_waste
from markov_fast.report.sentences.costed import DearRun, WordedCost, notes, summary
from markov_fast.report.sentences.time_spent import word_time

if TYPE_CHECKING:
    from rich.console import RenderableType

_MOST_PICTURED = 5


@dataclass(frozen=True, repr=False)
class Cost(WordedCost, Paged):
    """What runs cost, and what the money bought. Fields are named as in `to_dict()`."""

    _contexts: tuple[tuple[DearRun, Context], ...] = field(compare=False)
    _reading: Reading = field(compare=False)

    def _screen(self, full: bool = False) -> RenderableType:
        from markov_fast.report.terminal.cost_screen import cost_screen

        read = [note for note in self.input_notes if note != self._reading.kept]
        return cost_screen(self, read, self._reading.filtered_from, full)

    def _page(self, inputs: bool) -> str:
        from markov_fast.report.html.cost_page import cost_page

        return cost_page(self, self._contexts, inputs)

    def __repr__(self) -> str:
        return f"<Cost: {self.summary.removesuffix('.')}>"


def cost(source: Source | Archive, **options: Unpack[LoadOptions]) -> Cost:
    """Says what runs cost, what the money and the time went on, and what could be saved.

    A trace's own cost wins. Where it has none, the cost is estimated from its tokens.

    Args:
        options: Those of `load`. `prices` adds models' prices, or replaces them.
    """
    view = View(as_archive(source, **options))
    sources, opener = by_source(view), Opener(view.archive)
    found, doubted = bill(view, sources), doubts(view, sources)
    runs = {
        run: DearRun(**vars(facts), command=opener.command(int(view.rows[run])))
        for run, facts in dearest(view, sources)
    }
    contexts = ((it, context) for run, it in runs.items() if (context := context_of(view, run)))
    return Cost(
        **vars(found),
        summary=summary(found),
        findings=tuple(word_waste(waste, opener.command) for waste in wastes(view, sources)),
        dearest_runs=tuple(runs.values()),
        unpriced_models=doubted.unpriced_models,
        notes=(*notes(found, doubted), *filter(None, [opener.caveat] * bool(runs))),
        input_notes=view.reading.notes,
        time=word_time(time_spent(view)),
        _contexts=tuple(islice(contexts, _MOST_PICTURED)),
        _reading=view.reading,
    )
