"""What `analyze` returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from markov_fast.analysis import run_table
from markov_fast.analysis.diagnosis.diagnose import Diagnosis
from markov_fast.analysis.diagnosis.what_if import WhatIf, what_if
from markov_fast.analysis.display import Displayed
from markov_fast.analysis.loaded import Loaded
from markov_fast.analysis.metrics import Metrics
from markov_fast.analysis.plain import to_dict
from markov_fast.archive import Archive
from markov_fast.chain.counts import Counts, choose_variant

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Variant(Diagnosis, Metrics):
    """One variant's metrics and diagnosis."""


@dataclass(frozen=True, repr=False)
class Analysis(Displayed):
    """Each variant's metrics and diagnosis. Fields are named as in `to_dict()`.

    A figure that cannot be given is a false object whose `reason` says why.
    """

    seed: int
    input: Loaded
    variants: dict[str, Variant]
    _archive: Archive = field(compare=False)
    _counts: Counts = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, fit for JSON. An undefined figure is None, and `undefined` says why."""
        return to_dict(self)

    def runs(self) -> pa.Table:
        """A row for each run: its metrics, its loops and its surprise under its variant's chain."""
        return run_table.run_table(self._archive, self.variants)

    def state_codes(self) -> run_table.StateCodes:
        """The states of every row of `runs()`: a read-only view of the archive, not a copy."""
        return run_table.state_codes(self._archive)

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
        return what_if(chain, counts, (source, target), factor, instead)

    def _episodes(self, rows: Iterable[int]) -> dict[int, list[run_table.Episode]]:
        """Every loop in these rows of `runs()`."""
        return run_table.episodes(self._archive, rows)

    def _parts(self) -> tuple[Analysis, tuple[()]]:
        return self, ()

    def __str__(self) -> str:
        from markov_fast.report.terminal.analysis import analysis_view
        from markov_fast.report.terminal.console import as_text

        return as_text(analysis_view(self))

    def __repr__(self) -> str:
        return f"<Analysis of {self.input.runs:,} runs in {len(self.variants):,} variant(s)>"
