"""What rules for stopping runs would have saved and lost, and whether one of them holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from markov_fast import _core
from markov_fast.analysis.intervals import dealt, greatest, renumbered, wilson
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.archive.view import View

LOOPS = ("failure", "degenerate", "friction")
_WARNINGS = (1, 2, 3)
_CAP_QUANTILES = (0.75, 0.9, 0.97)
# The best of many rules looks better than it is, so it is chosen with a margin.
MOST_LOST_IN_CHOOSING, MOST_LOST = 0.01, 0.02
LEAST_SAVED = 0.01
LEAST_PASSED_TASKS = 20
_MOST_RUNS_LISTED = 20
_UNJUDGED, _FAILED, _PASSED = range(3)

Outcome: TypeAlias = Literal["holds", "fails", "none_chosen", "few_passes", "no_verdicts"]


class _Rule(NamedTuple):
    name: str
    kind: str
    limit: float


@dataclass(frozen=True)
class Effect:
    """Of one rule on some runs. Shares are of those runs' steps, cost and passes."""

    name: str
    kind: str
    limit: float
    runs_stopped: int
    steps_saved: int
    cost_saved_usd: Figure
    passes_lost: int | Undefined
    steps_saved_share: Figure
    cost_saved_share: Figure
    passes_lost_share: Figure


@dataclass(frozen=True)
class Trial:
    """A rule that was chosen on half of the tasks, and what it did on the others."""

    outcome: Outcome
    tasks: tuple[int, ...] = ()
    """With a verdict, in each half."""
    chosen_on: Effect | None = None
    held_out: Effect | None = None
    most_lost_share: float | None = None
    """The upper end of the 95% interval of the held-out passes lost."""


@dataclass(frozen=True)
class LoopWarning:
    type: str
    first_step: int
    step: int
    laps: int


@dataclass(frozen=True)
class Stopping:
    runs: int
    steps: int
    passes: int | Undefined
    runs_without_verdict: int
    runs_without_cost: int
    runs_with_spread_cost: int
    """These have only a total, which is spread evenly over their steps."""
    cost_usd: Figure
    cost_is_estimate: bool
    approximate: bool
    """Most calls have no output, so loops are told from their inputs."""
    warnings: int
    runs_warned: int
    rules: tuple[Effect, ...]
    measure: Literal["cost", "steps"]
    """The saving by which rules are ranked: cost, if every run has one."""
    trial: Trial


def is_estimate(found: Stopping) -> bool:
    """Whether the dollars saved are."""
    return found.cost_is_estimate or found.runs_with_spread_cost > 0


def saved_share(effect: Effect, measure: str) -> float:
    return (effect.cost_saved_share if measure == "cost" else effect.steps_saved_share) or 0.0


def stopping(
    view: View, max_steps: int | None, max_cost: float | None, seed: int
) -> tuple[Stopping, dict[int, list[LoopWarning]]]:
    """Also gives the warnings of the runs that have most, by position."""
    runs = view.runs
    tasks, count = renumbered(runs.task)
    halves = dealt(count, 2, seed)[tasks]
    groups = (3 * halves + runs.judged + runs.passed).astype(np.uint8)
    # Caps come from the first half alone, so that the other has no part in any choice.
    rules = [
        *(_Rule(f"{kind}_{number}", kind, number) for kind in LOOPS for number in _WARNINGS),
        *_caps("max_steps", max_steps, runs.steps[halves == 0].astype(float)),
        *_caps("max_cost", max_cost, runs.cost_usd[halves == 0]),
    ]
    limits = [(rule.kind, rule.limit) for rule in rules]
    saved, warnings, costs, with_output, spread = _core.replay_guard(
        view.core, limits, groups.tobytes(), 6
    )
    sums = _Sums(rules, np.array(saved, float), groups, runs.steps, costs)
    unpriced, steps = int(np.isnan(costs).sum()), int(runs.steps.sum())
    measure: Literal["cost", "steps"] = "steps" if unpriced or not costs.any() else "cost"
    warned = greatest(warnings.astype(int), lambda among: view.keys[among], _MOST_RUNS_LISTED)
    found = Stopping(
        runs=len(groups),
        steps=steps,
        passes=int(runs.passed.sum()) if runs.judged.any() else _NO_VERDICT,
        runs_without_verdict=int((~runs.judged).sum()),
        runs_without_cost=unpriced,
        runs_with_spread_cost=spread,
        cost_usd=float(np.nansum(costs)) if unpriced < len(costs) else _NO_COST,
        cost_is_estimate=bool(runs.cost_is_estimate.any()),
        approximate=2 * with_output < steps,
        warnings=int(warnings.sum()),
        runs_warned=int(np.count_nonzero(warnings)),
        rules=sums.effects(range(6)),
        measure=measure,
        trial=_trial(sums, tasks, measure),
    )
    return found, {
        run: [LoopWarning(*it) for it in _core.guard_warnings(view.core, run)]
        for run in warned
        if warnings[run]
    }


def _caps(kind: str, given: float | None, values: NDArray[np.float64]) -> list[_Rule]:
    if given is not None:
        return [_Rule(kind, kind, given)]
    values = values[values > 0]
    usual = np.quantile(values, _CAP_QUANTILES, method="lower") if values.size else ()
    limits = sorted({float(f"{limit:.2g}") for limit in usual})
    return [_Rule(f"{kind}_{it:g}", kind, int(it) if kind == "max_steps" else it) for it in limits]


_NO_VERDICT, _NO_COST = Undefined("no run has a verdict"), Undefined("no run has a cost")


@dataclass(frozen=True)
class _Sums:
    """A run's group is three times its half, and its verdict."""

    rules: list[_Rule]
    saved: NDArray[np.float64]
    """By rule and group: runs stopped, steps and dollars."""
    groups: NDArray[np.uint8]
    steps: NDArray[np.int64]
    costs: NDArray[np.float64]

    def effects(self, groups: Sequence[int]) -> tuple[Effect, ...]:
        among, passed = np.isin(self.groups, groups), [it for it in groups if it % 3 == _PASSED]
        all_steps, all_usd = self.steps[among].sum(), np.nansum(self.costs[among])
        passes, is_priced = np.isin(self.groups, passed).sum(), np.isfinite(self.costs[among]).any()
        is_judged = (self.groups[among] % 3 != _UNJUDGED).any()

        def effect(rule: _Rule, saved: NDArray[np.float64]) -> Effect:
            (runs, steps, usd), lost = saved[list(groups)].sum(axis=0), saved[passed, 0].sum()
            return Effect(
                *rule,
                runs_stopped=int(runs),
                steps_saved=int(steps),
                cost_saved_usd=float(usd) if is_priced else _NO_COST,
                passes_lost=int(lost) if is_judged else _NO_VERDICT,
                steps_saved_share=_share(steps, all_steps, Undefined("there are no steps")),
                cost_saved_share=_share(usd, all_usd, _NO_COST),
                passes_lost_share=_share(lost, passes, Undefined("no run is known to pass")),
            )

        return tuple(map(effect, self.rules, self.saved))


def _share(part: float, whole: float, otherwise: Undefined) -> Figure:
    return float(part / whole) if whole else otherwise


def _trial(sums: _Sums, tasks: NDArray[np.intp], measure: str) -> Trial:
    """On runs with a verdict: stopping any other would seem to cost nothing."""

    def tasks_in(groups: Sequence[int]) -> int:
        return int(np.count_nonzero(np.bincount(tasks[np.isin(sums.groups, groups)])))

    def is_good(effect: Effect, most_lost: float) -> bool:
        is_safe = (effect.passes_lost_share or 0) <= most_lost
        return is_safe and saved_share(effect, measure) >= LEAST_SAVED

    halves = [(3 * half + _FAILED, 3 * half + _PASSED) for half in (0, 1)]
    sizes, passed = tuple(map(tasks_in, halves)), [tasks_in(half[1:]) for half in halves]
    if not any(sizes):
        return Trial("no_verdicts")
    if min(passed) < LEAST_PASSED_TASKS:
        return Trial("few_passes", sizes)
    pairs = zip(*map(sums.effects, halves), strict=True)
    good = [pair for pair in pairs if is_good(pair[0], MOST_LOST_IN_CHOOSING)]
    if not good:
        return Trial("none_chosen", sizes)
    chosen, held_out = max(good, key=lambda pair: saved_share(pair[0], measure))
    # The runs of one task are alike, so the interval counts tasks.
    _, most = wilson(held_out.passes_lost_share or 0.0, passed[1])
    return Trial(
        "holds" if is_good(held_out, MOST_LOST) else "fails", sizes, chosen, held_out, most
    )
