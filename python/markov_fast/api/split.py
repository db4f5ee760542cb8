"""The runs before a date against those from it on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields

from markov_fast.analysis.diagnosis.tuning import Globs
from markov_fast.analysis.trend.calendar import Calendar
from markov_fast.analysis.trend.drift import AFTER, BEFORE, DriftFacts, divided, drift
from markov_fast.api.compare import Comparison, compare
from markov_fast.archive import Archive
from markov_fast.archive.view import View
from markov_fast.report.sentences.drift import drift_sentences


@dataclass(frozen=True, repr=False)
class SplitComparison(Comparison):
    drift: DriftFacts


def compare_at(
    archive: Archive, time: int, seed: int, fail_if: Iterable[str], knowledge: Globs
) -> SplitComparison:
    """`time` is in nanoseconds since 1970."""
    calendar = Calendar(View(archive))
    cut, sides = divided(calendar, time)
    found = compare(sides, BEFORE, AFTER, seed=seed, fail_if=fail_if, knowledge=knowledge)
    facts = drift(calendar, cut, seed)
    decided = [name for name, it in found.metrics.items() if it.is_decided]
    values = {it.name: getattr(found, it.name) for it in fields(found)}
    values["summary"] = *found.summary, *drift_sentences(facts, decided)
    return SplitComparison(**values, drift=facts)
