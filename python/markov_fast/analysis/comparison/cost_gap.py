"""What a comparison of cost rests on, and where the difference comes from."""

from dataclasses import dataclass

import numpy as np

from markov_fast.analysis.comparison.design import Design, Pooling
from markov_fast.analysis.comparison.difference import Change, change
from markov_fast.analysis.cost.bill import SOURCES, by_source, figure, largest_first
from markov_fast.analysis.cost.doubts import estimate_over_record
from markov_fast.analysis.intervals import Floats
from markov_fast.archive.view import View

_MOST_PROGRAMS = 20


@dataclass(frozen=True)
class CostSide:
    recorded_runs: int
    estimated_runs: int
    by_program: dict[str, float]
    """What the results of the dearest programs cost a run."""
    prefix_tokens: float | None
    turns: float | None
    """Of the main agent. Like the above, a mean over the runs that say what each turn used."""


@dataclass(frozen=True)
class CostGap:
    baseline: CostSide
    candidate: CostSide
    by_source: dict[str, Change]
    """Dollars a run. The changes sum to that in cost. Empty unless both sides can be itemised."""
    estimate_over_record: float | None
    """In the compared runs that have both."""

    @property
    def has_estimates(self) -> bool:
        return bool(self.baseline.estimated_runs or self.candidate.estimated_runs)

    @property
    def is_mixed(self) -> bool:
        """Whether recorded figures stand against estimates, or among them."""
        has_records = self.baseline.recorded_runs or self.candidate.recorded_runs
        return self.has_estimates and bool(has_records)


def cost_gap(view: View, design: Design | None, level: float) -> CostGap | None:
    """`design` is over the compared runs that have a cost. None without it, or tokens to price."""
    if design is None or not view.has_usage:
        return None
    both = view.narrowed(np.concatenate([side.runs for side in design.poolings]))
    baseline, candidate = (_side(view, side) for side in design.poolings)
    parts = _by_source(view, design, level) if baseline.turns and candidate.turns else {}
    return CostGap(baseline, candidate, parts, estimate_over_record(both))


def _side(view: View, pooling: Pooling) -> CostSide:
    part, weights = view.narrowed(pooling.runs), pooling.weights / pooling.weights.sum()
    programs = largest_first(it[:2] for it in view.ledger.by_program(part.core, weights))
    turns, estimated = figure(part, "turns"), int(part.runs.cost_is_estimate.sum())

    def mean(values: Floats) -> float | None:
        known = turns > 0
        return float(np.average(values[known], weights=weights[known])) if known.any() else None

    return CostSide(
        recorded_runs=pooling.runs.size - estimated,
        estimated_runs=estimated,
        by_program=dict([*programs.items()][:_MOST_PROGRAMS]),
        prefix_tokens=mean(view.ledger.prefixes(part.core)),
        turns=mean(turns),
    )


def _by_source(view: View, design: Design, level: float) -> dict[str, Change]:
    sources = by_source(view)
    sums = design.sums(lambda pooling: pooling.sum(*sources.T, np.ones(len(sources))))
    return {
        name: change(design, sums, column, len(SOURCES), level, unit=0)
        for column, name in enumerate(SOURCES)
        if any(side[0, column] for side in sums.drawn)
    }
