"""What `markov-fast advise` does with an archive."""

from contextlib import suppress
from datetime import datetime

import numpy as np

from markov_fast.analysis.advice.effect import Claim, effects, started_after
from markov_fast.analysis.advice.lessons import advice
from markov_fast.analysis.advice.projects import Projects
from markov_fast.analysis.diagnosis.examiner import require_few_variants
from markov_fast.archive import Archive
from markov_fast.archive.grouping import grouped
from markov_fast.archive.run_columns import RunColumns
from markov_fast.archive.view import View
from markov_fast.errors import InputError
from markov_fast.report.instructions import Entry
from markov_fast.report.sentences.advised import (
    Advised,
    Checked,
    undated_note,
    word_advice,
    word_effect,
)


class Adviser:
    """A file of instructions serves every agent of a project, so variants are pooled by default."""

    def __init__(self, archive: Archive, by_variant: bool) -> None:
        # A table may name the project in a column of its events.
        with suppress(InputError):
            archive = RunColumns(archive, ["project"], ()).archive
        whole = View(archive)
        if not whole.has_details:
            raise InputError("advice needs the text of the calls. Leave out --no-details.")
        self.views: dict[str | None, View]
        if by_variant:
            require_few_variants(whole)
            self.views = {name: whole.of_variant(name) for name in whole.members}
        else:
            self.views = {None: View(grouped(archive, ["all"], np.zeros_like(whole.rows)))}

    def advise(self) -> Advised:
        return word_advice({name: advice(view) for name, view in self.views.items()})

    def check(self, entries: list[Entry]) -> Checked:
        claims, lines, undated, runs = [entry.claim for entry in entries], [], 0, 0
        for name, view in self.views.items():
            found = zip(entries, effects(view, claims), strict=True)
            lines += [word_effect(entry, effect, name) for entry, effect in found]
            is_dated = np.logical_or(*started_after(view, claims[0].since))
            undated, runs = undated + int((~is_dated).sum()), runs + is_dated.size
        if undated == runs:
            raise InputError(
                "no session has a start time, so none can be placed before or after a line's date. "
                "It comes from started_at in a runs table, or from the timestamps of events."
            )
        return Checked(lines, [undated_note(undated)] if undated else [])

    def entries(self, advised: Advised, old: list[Entry], now: datetime) -> list[Entry]:
        """The new block. A line keeps its date and its place, and stays once its error is gone."""
        (view,) = self.views.values()
        fresh, kept = list(advised.lines), []
        for entry in old:
            watch, since, before = entry.claim
            alike = [it for it in fresh if it.lesson.watch.overlaps(watch)]
            earlier = started_after(view, since)[1]
            for line in alike:
                fresh.remove(line)
                now_watched = line.lesson.watch
                is_same = now_watched == watch
                rate = before if is_same else now_watched.rate(view, Projects(view), earlier)
                kept.append(Entry(line.text, Claim(now_watched, since, rate)))
            is_replaced = any(it.claim.watch.overlaps(watch) for it in kept)
            # Sessions that may have had the line cannot show that it is needless.
            if not is_replaced and not earlier.all():
                kept.append(entry)
        return kept + [Entry(it.text, Claim(it.lesson.watch, now, it.lesson.rate)) for it in fresh]
