"""The metrics of one variant. docs/metrics.md defines each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from markov_fast.analysis.audit.statuses import commonest_statuses
from markov_fast.analysis.intervals import Estimate, Interval, Resampler, Values
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.analysis.pooling import MOST_STATES, StateGroups, steps_by_state
from markov_fast.analysis.reliability import BudgetShare, Tries, budgets_for, success_within, tries
from markov_fast.archive.view import View
from markov_fast.chain.counts import Moves
from markov_fast.chain.naming import ENDS

NO_VERDICTS = Undefined("no run has a verdict")
NO_ROUNDS = Undefined("no run has a check")
NO_STEPS = Undefined("no run has a step")
_NOT_VISITED = Undefined("no run visits this state")
_TOO_RARE = Undefined(f"only the {MOST_STATES} busiest states get intervals")
_QUANTILES = {"min": 0, "p25": 25, "median": 50, "p75": 75, "p90": 90, "p95": 95, "max": 100}


@dataclass(frozen=True)
class Amount:
    """A number that some runs report."""

    mean: Figure
    total: Figure
    runs: int
    """How many report it."""


@dataclass(frozen=True)
class Metrics:
    runs: int
    tasks: int
    events: int
    empty_runs: int
    missing_verdicts: int
    subagent_steps: int
    counts: Moves
    transitions: dict[str, dict[str, float]]
    """The fingerprint: each row of `counts` as shares."""
    expected_steps: float
    p_success: Figure
    ends: dict[str, float]
    limit_share: float
    visits: dict[str, float]
    amplification: dict[str, Figure]
    thrash_score: Figure
    clusters: dict[str, Figure]
    unclassified_share: Figure
    length: dict[str, float]
    score: Amount
    cost_usd: Amount
    estimated_cost_runs: int
    """How many of those costs are estimates from tokens, since the run records none."""
    input_tokens: Amount
    output_tokens: Amount
    exit_statuses: dict[str, int]
    success_by_budget: tuple[BudgetShare, ...]
    tries: tuple[Tries, ...]
    resampled: str
    """What the intervals resample: "tasks", or "runs" if they hold for one task only."""
    intervals: dict[str, Interval]


def no_thrash_score(view: View) -> Undefined:
    return NO_ROUNDS if view.roles.get("check") else Undefined("no state has the role `check`")


def measure(view: View, table: Moves, resampler: Resampler) -> Metrics:
    """By the identities of a fitted chain: a·N·1 is the mean length, and a·N the mean visits."""
    runs, rounds, steps = view.runs, view.rounds, steps_by_state(view.states, table)
    size, events, judged = runs.steps.size, int(runs.steps.sum()), runs.judged
    estimates = {
        "expected_steps": resampler.mean(runs.steps).within(0),
        "p_success": _or(resampler.share(runs.passed, judged), NO_VERDICTS),
        "limit_share": resampler.share(runs.limited),
        "thrash_score": _or(resampler.ratio(rounds, rounds > 0).within(1), no_thrash_score(view)),
        "score": _mean(resampler.mean, runs.score, "a score"),
        "cost_usd": _mean(resampler.amount, runs.cost_usd, "a cost").within(0),
        "input_tokens": _mean(resampler.mean, runs.input_tokens, "input tokens").within(0),
        "output_tokens": _mean(resampler.mean, runs.output_tokens, "output tokens").within(0),
    }
    for name, inside in view.cluster_steps.items():
        share = resampler.ratio(inside, runs.steps).within(0, 1)
        estimates[f"clusters.{name}"] = _or(share, NO_STEPS)
    estimates |= _by_state(view, table, resampler)

    def amount(key: str) -> Amount:
        values, mean = getattr(runs, key), estimates[key].value
        known = values[~np.isnan(values)]
        return Amount(mean, float(known.sum()) if known.size else mean, known.size)

    return Metrics(
        runs=size,
        tasks=resampler.tasks,
        events=events,
        empty_runs=int((runs.steps == 0).sum()),
        missing_verdicts=size - int(judged.sum()),
        subagent_steps=int(runs.subagent_steps.sum()),
        counts=table,
        transitions={source: _shares(row) for source, row in table.items()},
        expected_steps=events / size,
        p_success=estimates["p_success"].value,
        ends=_shares(dict(zip(ENDS, np.bincount(runs.end, None, len(ENDS)).tolist(), strict=True))),
        limit_share=float(runs.limited.mean()),
        visits={state: n / size for state, n in steps.items()},
        amplification={
            state: n / (n - table[state].get(state, 0)) if n else _NOT_VISITED
            for state, n in steps.items()
        },
        thrash_score=estimates["thrash_score"].value,
        clusters={name: estimates[f"clusters.{name}"].value for name in view.cluster_steps},
        unclassified_share=steps.get(view.fallback, 0) / events if events else NO_STEPS,
        length=dict(
            zip(_QUANTILES, np.percentile(runs.steps, [*_QUANTILES.values()]).tolist(), strict=True)
        ),
        score=amount("score"),
        cost_usd=amount("cost_usd"),
        estimated_cost_runs=int(runs.cost_is_estimate.sum()),
        input_tokens=amount("input_tokens"),
        output_tokens=amount("output_tokens"),
        exit_statuses=commonest_statuses(view, most=20),
        success_by_budget=_by_budget(runs.steps[judged], runs.passed[judged]),
        tries=tries(np.bincount(runs.task, judged), np.bincount(runs.task, runs.passed)),
        resampled="runs" if resampler.is_one_task else "tasks",
        intervals={key: estimate.interval for key, estimate in estimates.items()},
    )


def leader(variants: Mapping[str, Metrics], key: str, sign: int) -> tuple[str, list[str]]:
    """The variant that is most surely ahead, and of whom: those whose intervals it clears."""
    spans = {}
    for name, variant in variants.items():
        low, high = variant.intervals[key].low, variant.intervals[key].high
        if not isinstance(low, Undefined) and not isinstance(high, Undefined):
            spans[name] = sorted((sign * low, sign * high))
    first = max(spans, key=lambda name: spans[name][0], default="")
    return first, [name for name in spans if spans[name][1] < spans[first][0]]


def _or(estimate: Estimate, reason: Undefined) -> Estimate:
    return Estimate.undefined(reason) if isinstance(estimate.value, Undefined) else estimate


def _mean(mean: Callable[[Values], Estimate], values: Values, what: str) -> Estimate:
    if np.isnan(values).all():
        return Estimate.undefined(Undefined(f"no run reports {what}"))
    return mean(values)


def _shares(row: dict[str, int]) -> dict[str, float]:
    total = sum(row.values())
    return {name: n / total for name, n in row.items()}


def _by_state(view: View, table: Moves, resampler: Resampler) -> dict[str, Estimate]:
    groups, units = StateGroups(view.states, table), resampler.units
    cells = groups.transitions(view, units, np.ones(units.size), resampler.size)
    totals = cells.sum(axis=2)
    steps, runs = totals[:, :-1], totals[:, -1:]
    entries = steps - cells.diagonal(axis1=1, axis2=2)[:, :-1]
    estimates = {}
    for key, below, least in (("visits", runs, 0), ("amplification", entries, 1)):
        found = dict(zip(groups.names, resampler.ratios(steps, below), strict=True))
        for state in view.states:
            missing = Estimate.undefined(_TOO_RARE if state in table else _NOT_VISITED)
            estimates[f"{key}.{state}"] = found.get(state, missing).within(least)
    return estimates


def _by_budget(steps: Values, passed: Values) -> tuple[BudgetShare, ...]:
    if not (budgets := budgets_for(steps)):
        return ()
    shares = success_within(budgets, steps, passed, np.ones(steps.size))
    return tuple(map(BudgetShare, budgets, shares.tolist()))
