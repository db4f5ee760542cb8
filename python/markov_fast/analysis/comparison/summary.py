"""A comparison in sentences."""

from __future__ import annotations

from collections.abc import Iterator

from markov_fast.analysis.comparison.design import ALPHA
from markov_fast.analysis.comparison.result import Comparison
from markov_fast.analysis.comparison.units import shown, shown_change, shown_interval, shown_p
from markov_fast.analysis.plain import Undefined
from markov_fast.analysis.wording import counted, dollars, listed, number, percent

_NOUNS = {
    "success": "Success",
    "steps": "The number of steps",
    "cost": "Cost a run",
    "score": "The score",
    "thrash_score": "The thrash score",
    "limit_share": "The share of runs stopped by a limit",
}
_DECIDED = ("higher", "lower")


def summary(comparison: Comparison) -> tuple[str, ...]:
    if comparison.too_few_runs:
        return (*_too_few(comparison), *_scope(comparison))
    metrics = comparison.metrics
    sentences = [_figure("success", comparison), _steps(comparison)]
    if metrics["cost"].verdict != "not available":
        sentences.append(_figure("cost", comparison) + _cost_parts(comparison))
    for key in ("score", "limit_share", "thrash_score"):
        if metrics[key].verdict in _DECIDED:
            sentences.append(_figure(key, comparison))
    return (*sentences, _behaviour(comparison), *_scope(comparison))


def _too_few(comparison: Comparison) -> Iterator[str]:
    runs, steps = comparison.runs, comparison.metrics["steps"]
    yield (
        f"Too few runs for a verdict: with {runs.baseline:,} against {runs.candidate:,}, even the "
        "most one-sided result could be chance. It takes six shared tasks, or four runs of each "
        "variant on one task."
    )
    yield (
        f"In these runs {comparison.candidate} took {shown('steps', steps.candidate)} steps on "
        f"average, and {comparison.baseline} {shown('steps', steps.baseline)}."
    )


def _figure(key: str, comparison: Comparison) -> str:
    found = comparison.metrics[key]
    if isinstance(found.delta, Undefined):
        return f"{_NOUNS[key]} cannot be compared: {found.delta.reason}."
    sides = f"{shown(key, found.candidate)} against {shown(key, found.baseline)}"
    if found.verdict == "too few runs":
        return f"{_NOUNS[key]} is known for too few runs to judge ({sides})."
    change = f"{shown_change(key, found.delta)} ({shown_interval(key, found.low, found.high)})"
    sentence = f"{_NOUNS[key]} is {found.verdict}: {sides}, {change}."
    if found.design == "unpaired" != comparison.design:
        sentence += " No task has it on both sides, so this is unpaired."
    if found.more_needed is None:
        return sentence
    unit = "task" if found.design == "paired" or found.tasks > 5 else "run"
    more = counted(found.more_needed, f"more {unit}") + " of each variant" * (unit == "run")
    return f"{sentence} If the difference is this size, about {more} would settle it."


def _steps(comparison: Comparison) -> str:
    steps = comparison.metrics["steps"]
    delta, low, high = (figure or 0.0 for figure in (steps.delta, steps.low, steps.high))
    if steps.verdict in _DECIDED:
        sentence = (
            f"{comparison.candidate} takes {number(abs(delta))} ± {number((high - low) / 2)} "
            f"{'more' if delta > 0 else 'fewer'} steps: {shown('steps', steps.candidate)} against "
            f"{shown('steps', steps.baseline)}."
        )
    else:
        sentence = _figure("steps", comparison)
    clear = [
        (found.delta or 0.0, state)
        for state, found in comparison.steps_by_state.items()
        if ((found.low or 0) > 0 or (found.high or 0) < 0) and abs(found.delta or 0) >= 0.05
    ]
    if not clear or not (steps.verdict in _DECIDED or _differs(comparison)):
        return sentence
    largest = sorted(sorted(clear, key=lambda part: -abs(part[0]))[:4], reverse=delta > 0)
    parts = [f"{number(part, sign=True)} in {state}" for part, state in largest]
    return f"{sentence} The largest shifts are {listed(parts)}."


def _cost_parts(comparison: Comparison) -> str:
    parts = comparison.cost_parts
    if parts is None or comparison.metrics["cost"].verdict not in _DECIDED:
        return ""
    return (
        f" Of that, {dollars(parts.from_steps, sign=True)} comes from the number of steps and "
        f"{dollars(parts.from_price, sign=True)} from what a step costs."
    )


def _differs(comparison: Comparison) -> bool:
    p_value = comparison.fingerprint.p_adjusted
    return not isinstance(p_value, Undefined) and p_value <= ALPHA + 1e-12


def _behaviour(comparison: Comparison) -> str:
    fingerprint = comparison.fingerprint
    p_value = shown_p(fingerprint.p_adjusted)
    evidence = f"distance {fingerprint.distance:.2f}, p {'= ' * ('<' not in p_value)}{p_value}"
    finding = "differ" if _differs(comparison) else "do not differ beyond noise"
    sentence = f"The fingerprints {finding} ({evidence})."
    changed = [transition for transition in comparison.transitions if transition.changed]
    if not changed:
        return sentence
    top = changed[0]
    return (
        f"{sentence} {counted(len(changed), 'transition')} changed beyond noise"
        f"{', most of all' if len(changed) > 1 else ':'} {top.from_} → {top.to}, from "
        f"{percent(top.baseline, 0)} to {percent(top.candidate, 0)}."
    )


def _scope(comparison: Comparison) -> Iterator[str]:
    if comparison.design == "unpaired":
        yield (
            "The variants share no task, so the comparison is unpaired: harder tasks on one side "
            "would look like a worse variant."
        )
        if comparison.metrics["steps"].tasks == 1:
            yield "One side has one task, so its runs were resampled; it holds for that task only."
    elif comparison.design == "within tasks":
        count = comparison.paired_tasks
        these = "that task" if count == 1 else f"those {count} tasks"
        yield (
            f"With {counted(count, 'shared task')}, runs were resampled in place of tasks, so the "
            f"result holds for {these} only."
        )
