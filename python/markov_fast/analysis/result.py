"""What `analyze` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from markov_fast.analysis.loaded import Loaded
from markov_fast.analysis.metrics import Metrics
from markov_fast.analysis.plain import to_dict
from markov_fast.archive import Archive


@dataclass(frozen=True, repr=False)
class Analysis:
    """Each variant's metrics. Fields are named as in `to_dict()`.

    A figure that cannot be given is a false object whose `reason` says why.
    """

    seed: int
    input: Loaded
    variants: dict[str, Metrics]
    _archive: Archive = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, fit for JSON. An undefined figure is None, and `undefined` says why."""
        return to_dict(self)

    def __str__(self) -> str:
        from markov_fast.report.terminal.analysis import analysis_view
        from markov_fast.report.terminal.console import as_text

        return as_text(analysis_view(self))

    def __repr__(self) -> str:
        return f"<Analysis of {self.input.runs:,} runs in {len(self.variants):,} variant(s)>"
