"""`compare`, and what it returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Unpack, cast, overload

from markov_fast.analysis.comparison.advice import advise
from markov_fast.analysis.comparison.against_baseline import (
    ComparisonFacts,
    choose_candidates,
    compare_candidates,
)
from markov_fast.analysis.comparison.changed_findings import changed_findings
from markov_fast.analysis.comparison.gate import Gate
from markov_fast.analysis.comparison.soundness import soundness
from markov_fast.analysis.diagnosis.examiner import Examiner
from markov_fast.analysis.diagnosis.tuning import Globs, Tuning
from markov_fast.analysis.intervals import checked_seed
from markov_fast.analysis.loaded import describe
from markov_fast.api.analyze import Analysis, analyze
from markov_fast.api.result import Displayed
from markov_fast.archive import Archive
from markov_fast.archive.loading import LoadOptions, as_archive
from markov_fast.archive.sources import Source
from markov_fast.archive.view import View
from markov_fast.chain.counts import choose_variant
from markov_fast.report.privacy import without_inputs
from markov_fast.report.sentences.analysed import word_input
from markov_fast.report.sentences.compared import (
    WordedComparison,
    summary,
    word_advice,
    word_change,
    word_gate,
)
from markov_fast.report.sentences.undermined import caveat, with_soundness
from markov_fast.report.subject import Subject

if TYPE_CHECKING:
    from rich.console import RenderableType


class _Compared(Displayed):
    @property
    def failed(self) -> bool:
        """Whether a gate set by `fail_if` failed."""
        return any(gate.status == "failed" for each in each_of(self) for gate in each.gates)

    def _subject(self, inputs: bool = True) -> Subject:
        first = each_of(self)[0]
        shown = each_of(self) if inputs else without_inputs(each_of(self))
        return Subject(View(first._archive), first._analysis, shown, inputs)

    def _screen(self, full: bool = False) -> RenderableType:
        from markov_fast.report.opening import Opener
        from markov_fast.report.terminal.comparison_screen import comparison_screen

        return comparison_screen(each_of(self), Opener(each_of(self)[0]._archive), full)


@dataclass(frozen=True, repr=False)
class Comparison(WordedComparison, _Compared):
    """A candidate against a baseline. Fields are named as in `to_dict()`."""

    _archive: Archive = field(compare=False)
    _knowledge: list[str] = field(compare=False)

    @cached_property
    def _analysis(self) -> Analysis:
        """A report also shows each side by itself."""
        return analyze(self._archive, knowledge=self._knowledge, seed=self.seed)

    def __repr__(self) -> str:
        return f"<Comparison of {self.candidate!r} against {self.baseline!r}>"


@dataclass(frozen=True, repr=False)
class Comparisons(_Compared):
    """Several candidates against one baseline, corrected for their number."""

    comparisons: tuple[Comparison, ...]

    def __repr__(self) -> str:
        count, baseline = len(self.comparisons), self.comparisons[0].baseline
        return f"<Comparisons of {count} candidates against {baseline!r}>"


def each_of(result: _Compared) -> tuple[Comparison, ...]:
    return (result,) if isinstance(result, Comparison) else cast(Comparisons, result).comparisons


@overload
def compare(
    source_or_archive: Source | Archive,
    baseline: str,
    candidate: str,
    *,
    seed: int = 0,
    fail_if: str | Iterable[str] = (),
    knowledge: Globs | None = None,
    **options: Unpack[LoadOptions],
) -> Comparison: ...
@overload
def compare(
    source_or_archive: Source | Archive,
    baseline: str,
    candidate: list[str] | tuple[str, ...] | None = None,
    *,
    seed: int = 0,
    fail_if: str | Iterable[str] = (),
    knowledge: Globs | None = None,
    **options: Unpack[LoadOptions],
) -> Comparison | Comparisons: ...
def compare(
    source_or_archive: Source | Archive,
    baseline: str,
    candidate: str | list[str] | tuple[str, ...] | None = None,
    *,
    seed: int = 0,
    fail_if: str | Iterable[str] = (),
    knowledge: Globs | None = None,
    **options: Unpack[LoadOptions],
) -> Comparison | Comparisons:
    """Says how a candidate differs from the baseline, and how sure that is.

    Args:
        candidate: One variant, a list, or None for all the others. Several give `Comparisons`,
            corrected for their number.
        seed: Fixes the resampling.
        fail_if: Gates such as `"steps>+10%"`. The result's `failed` says whether any failed.
        knowledge: Patterns for the files that the agents were given to read, as for `analyze`.
        options: Those of `load`.
    """
    seed, tuning = checked_seed(seed), Tuning(None, knowledge)
    view = View(as_archive(source_or_archive, **options))
    baseline = choose_variant(baseline, tuple(view.members))
    candidates = choose_candidates(tuple(view.members), baseline, candidate)
    rules = [fail_if] if isinstance(fail_if, str) else fail_if
    gates = [Gate(rule, view.cluster_steps) for rule in rules]
    examiner, loaded = Examiner(view, tuning, seed), word_input(describe(view))

    def worded(found: ComparisonFacts) -> Comparison:
        changes = changed_findings(view, examiner, found, len(candidates))
        sound = soundness(view, loaded.flaws, found)
        return Comparison(
            **vars(found),
            summary=with_soundness(summary(found), sound, found),
            caveat=caveat(sound, found),
            without_infrastructure=sound.without_infrastructure,
            findings=tuple(map(word_change, changes)),
            advice=tuple(map(word_advice, advise(examiner, found, changes))),
            gates=tuple(word_gate(gate, found) for gate in gates),
            input=loaded,
            _archive=view.archive,
            _knowledge=tuning.knowledge,
        )

    found = compare_candidates(view, examiner.tables, baseline, candidates, seed)
    results = tuple(map(worded, found))
    return results[0] if len(results) == 1 else Comparisons(results)
