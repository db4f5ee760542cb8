"""`analyze`, and what it returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Unpack

from markov_fast.analysis.diagnosis.examiner import Examiner, require_few_variants
from markov_fast.analysis.diagnosis.tuning import Globs, Tuning
from markov_fast.analysis.diagnosis.what_if import what_if
from markov_fast.analysis.intervals import checked_seed
from markov_fast.analysis.loaded import describe
from markov_fast.api.result import Displayed
from markov_fast.archive import Archive
from markov_fast.archive.loading import LoadOptions, as_archive
from markov_fast.archive.sources import Source
from markov_fast.archive.view import StateCodes, View
from markov_fast.chain.counts import Counts, choose_variant
from markov_fast.report.sentences.analysed import (
    WordedAnalysis,
    with_limits,
    word_input,
    word_variant,
)
from markov_fast.report.sentences.answers import WhatIf, word_what_if
from markov_fast.report.subject import Subject

if TYPE_CHECKING:
    import pyarrow as pa
    from rich.console import RenderableType


@dataclass(frozen=True, repr=False)
class Analysis(WordedAnalysis, Displayed):
    """Each variant's metrics and diagnosis. Fields are named as in `to_dict()`.

    A figure that cannot be given is a false object whose `reason` says why.
    """

    _archive: Archive = field(compare=False)
    _counts: Counts = field(compare=False)
    _unknowns: dict[str, set[str]] = field(compare=False)

    def runs(self) -> pa.Table:
        """A row for each run: its metrics, its loops and its surprise under its variant's chain."""
        from markov_fast.analysis.run_table import run_table

        return run_table(View(self._archive), self._unknowns)

    def state_codes(self) -> StateCodes:
        """The states of every row of `runs()`: a read-only view of the archive, not a copy."""
        return View(self._archive).state_codes()

    def what_if(
        self,
        source: str,
        target: str,
        factor: float = 0.5,
        *,
        variant: str | None = None,
        instead: str | None = None,
    ) -> WhatIf:
        """The exact change in expected steps if `source` led to `target` `factor` times as often.

        The difference goes to the state or end `instead`, or else to the other moves from
        `source`, in proportion. Name the variant if there are several.
        """
        name = choose_variant(variant, tuple(self.variants))
        chain, counts = self._counts.chain(name), self.variants[name].counts
        return word_what_if(what_if(chain, counts, (source, target), factor, instead))

    def _subject(self, inputs: bool = True) -> Subject:
        return Subject(View(self._archive), self, (), inputs)

    def _screen(self, full: bool = False) -> RenderableType:
        from markov_fast.report.opening import Opener
        from markov_fast.report.terminal.analysis_screen import analysis_screen

        return analysis_screen(self, Opener(self._archive), full)

    def __repr__(self) -> str:
        return f"<Analysis of {self.input.runs:,} runs in {len(self.variants):,} variant(s)>"


def analyze(
    source_or_archive: Source | Archive,
    *,
    thresholds: Mapping[str, float] | None = None,
    knowledge: Globs | None = None,
    seed: int = 0,
    **options: Unpack[LoadOptions],
) -> Analysis:
    """Measures and diagnoses each variant.

    Args:
        thresholds: For any signal, by name, the value above which it fires.
        knowledge: Patterns for the files that the agent was given to read, such as "kb/*.md".
        seed: Fixes the resampling.
        options: Those of `load`.
    """
    seed, tuning = checked_seed(seed), Tuning(thresholds, knowledge)
    view = View(as_archive(source_or_archive, **options))
    require_few_variants(view)
    examiner = Examiner(view, tuning, seed)
    variants, unknowns, has_outputs = {}, {}, False
    for name, metrics, diagnosis in examiner.every_variant():
        variants[name], unknowns[name] = word_variant(metrics, diagnosis), diagnosis.unknowns
        has_outputs |= diagnosis.has_outputs
    loaded = with_limits(word_input(describe(view)), has_outputs)
    return Analysis(seed, loaded, variants, view.archive, examiner.counts, unknowns)
