"""What a reader must know before believing the dollars."""

from dataclasses import dataclass

import numpy as np

from markov_fast._sanitize import masked
from markov_fast.analysis.cost.bill import SOURCES, UNKNOWN, figure
from markov_fast.analysis.intervals import Floats, Values
from markov_fast.archive.view import View


@dataclass(frozen=True)
class SomeRuns:
    count: int
    first: str
    """The id of one of them."""

    def __bool__(self) -> bool:
        return self.count > 0


@dataclass(frozen=True)
class Doubts:
    unpriced_models: dict[str, int]
    """With the runs that use each, and record no cost."""
    without_usage: SomeRuns
    """These record neither a cost nor tokens."""
    lacking_a_total: SomeRuns
    contradictory: SomeRuns
    with_low_totals: SomeRuns
    with_silent_turns: SomeRuns
    divided_by_guess: SomeRuns
    with_guessed_cache: SomeRuns
    """Only their turns have figures for the cache, which the reader worked out."""
    not_itemised: SomeRuns
    estimated_from_totals: SomeRuns
    unrecorded_output_usd: float
    estimate_over_record: float | None
    """The one over the other, in the runs that have both."""
    unused_prices: tuple[str, ...]
    """Entries of the user's that fit no model."""
    partial_prices: tuple[str, ...]
    """Those that fit one and give no price for a kind of cached token that occurs."""
    has_details: bool
    skipped: int


def unpriced_models(view: View) -> dict[str, int]:
    found = view.ledger.unpriced_models(view.core)
    return {masked(model) or UNKNOWN: runs for model, runs in found.items()}


def estimate_over_record(view: View) -> float | None:
    estimate, cost = figure(view, "estimate_usd"), view.runs.cost_usd
    has_both = (figure(view, "is_recorded") > 0) & ~np.isnan(estimate)
    recorded = float(cost[has_both].sum())
    return float(estimate[has_both].sum()) / recorded if recorded else None


def doubts(view: View, sources: Floats) -> Doubts:
    def some(chosen: Values) -> SomeRuns:
        runs = np.flatnonzero(chosen)
        return SomeRuns(runs.size, masked(view.core.names_of(int(runs[0]))[0]) if runs.size else "")

    tokens = {kind: figure(view, kind) for kind in ("input", "cache_read", "cache_write", "output")}
    is_contradictory, is_open = figure(view, "contradictions") > 0, figure(view, "is_recorded") == 0
    has_nothing = (sum(tokens.values()) == 0) & (figure(view, "has_dollars") == 0)
    is_lumped = sources[:, SOURCES.index("not_itemised")] > 0
    own, models = view.prices.own, view.ledger.models()
    used = {name for name in map(view.prices.own_name, models) if name is not None}
    cached = [kind for kind in ("cache_read", "cache_write") if tokens[kind].any()]
    return Doubts(
        unpriced_models=unpriced_models(view),
        without_usage=some(has_nothing & ~is_contradictory),
        lacking_a_total=some((figure(view, "lacks_a_total") > 0) & is_open),
        contradictory=some(is_contradictory),
        with_low_totals=some(figure(view, "has_low_totals")),
        with_silent_turns=some((figure(view, "turns_without_usage") > 0) & is_open & ~has_nothing),
        divided_by_guess=some(figure(view, "is_divided_by_guess")),
        with_guessed_cache=some(tokens["cache_read"] * (figure(view, "states_cache_reads") == 0)),
        not_itemised=some(is_lumped),
        estimated_from_totals=some(is_lumped & is_open),
        unrecorded_output_usd=float(figure(view, "unrecorded_output_usd").sum()),
        estimate_over_record=estimate_over_record(view),
        unused_prices=tuple(name for name in own if name not in used),
        partial_prices=tuple(name for name in own if name in used and set(cached) - {*own[name]}),
        has_details=view.has_details,
        skipped=len(view.reading.skipped),
    )
