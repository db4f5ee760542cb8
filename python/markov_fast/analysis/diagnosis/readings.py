"""Measures each of the nine signals. A function returns text to say what it is missing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from markov_fast.analysis.diagnosis.cohort import Cohort, Evidence, Place
from markov_fast.analysis.diagnosis.settings import Settings
from markov_fast.analysis.diagnosis.wording import percent
from markov_fast.analysis.intervals import LEVEL, Estimate, Values
from markov_fast.analysis.plain import Undefined
from markov_fast.analysis.student import normal_quantile
from markov_fast.analysis.wording import counted, listed
from markov_fast.taxonomy import Taxonomy

_Paths: TypeAlias = tuple[list[int], list[Values]]

_FEWEST_ERRORS, _LEAST_FLAGGED = 20, 0.9


@dataclass(frozen=True)
class Reading:
    estimate: Estimate
    assessed: Values
    """For each run, whether the value rests on it."""
    affected: Values
    steps: Values
    """For each affected run, its steps at stake."""
    place: Callable[[Evidence, int], Place]
    says: Callable[[float], str]
    """The value, in a clause."""
    idle: str = ""
    """Why there is no value, if no run is assessed."""
    floor: float = 0.0
    """A second bar that the value must clear."""
    usual_laps: int | None = None


def _fix_loop(cohort: Cohort, threshold: float) -> Reading | str:
    if missing := cohort.lacks_verdicts_of_checks:
        return missing
    laps, chains = cohort.columns["fix_laps"], cohort.columns["fix_chains"]
    return Reading(
        cohort.resampler.ratio(laps, chains).within(1),
        chains > 0,
        laps > threshold * chains,
        cohort.columns["wasted_steps"],
        lambda evidence, _: evidence["fixing"],
        lambda value: f"Once a check fails, it makes {value:.1f} attempts in a row to fix it",
        "no change follows a failed check",
    )


def _stretches(role: str, doing: str, cohort: Cohort, threshold: float) -> Reading:
    steps, entries = cohort.columns[f"{role}_steps"], cohort.columns[f"{role}_entries"]
    excess = steps - threshold * entries
    return Reading(
        cohort.resampler.ratio(steps, entries).within(1),
        entries > 0,
        excess > 0,
        np.ceil(excess),
        lambda evidence, _: evidence[doing],
        lambda value: f"Once it starts {doing}, it goes on for {value:.1f} steps",
        f"no run does any {doing}",
    )


def _never_verified(cohort: Cohort, threshold: float) -> Reading | str:
    if not cohort.columns["checks"].any():
        return "checks: no run made one"
    has_changed = cohort.columns["steps_before_change"] < cohort.steps
    unverified = cohort.columns["unverified_steps"]
    return Reading(
        cohort.resampler.share(unverified > 0, has_changed),
        has_changed,
        unverified > 0,
        unverified,
        lambda _, row: (cohort.steps[row] - unverified[row], cohort.steps[row] - 1),
        lambda value: f"{percent(value)} of the runs that make a change never check the last one",
        "no run makes a change",
    )


def _knowledge_unread(globs: list[str], cohort: Cohort, threshold: float) -> Reading | str:
    reads, taxonomy = cohort.columns["knowledge_steps"], cohort.archive.taxonomy
    if globs:
        named = cohort.examiner.knowledge_reads(cohort.runs, globs)
        if named is None:
            return "the text of calls: a tool_input column, loaded with details=True"
        reads = reads + named
    # A built-in taxonomy has the role whether or not this agent was given anything to read.
    elif cohort.lacks(("knowledge",)) or (
        not reads.any() and taxonomy == Taxonomy.load("flywheel")
    ):
        return "the names of the knowledge files (knowledge= or --knowledge)"
    has_steps = cohort.steps > 0
    unread = has_steps & (reads == 0)
    return Reading(
        cohort.resampler.share(unread, has_steps),
        has_steps,
        unread,
        cohort.columns["search_steps" if cohort.steps_in("search") else "explore_steps"],
        lambda _, row: (0, cohort.steps[row] - 1),
        lambda value: f"{percent(value)} of runs never read the knowledge files",
    )


def _late_write(cohort: Cohort, threshold: float) -> Reading | str:
    before, has_steps = cohort.columns["steps_before_change"], cohort.steps > 0
    if (before == cohort.steps).all():
        return "changes: no run made one"
    shares = before / np.maximum(cohort.steps, 1)
    return Reading(
        _median(cohort, shares, has_steps),
        has_steps,
        shares > threshold,
        np.ceil(before - threshold * cohort.steps),
        lambda _, row: (0, min(before[row], cohort.steps[row] - 1)),
        lambda value: (
            f"The median run takes {percent(value)} of its steps before changing anything"
        ),
    )


def _median(cohort: Cohort, shares: Values, among: Values) -> Estimate:
    """Woodruff's interval: the quantiles at the ends of an interval for the share above."""
    ordered = np.sort(shares[among])
    median = float(ordered[(ordered.size - 1) // 2] + ordered[ordered.size // 2]) / 2
    reach = normal_quantile(LEVEL) / 2 / np.sqrt(ordered.size)
    above = cohort.resampler.share(shares > median, among)
    if not isinstance(above.low, Undefined) and not isinstance(above.high, Undefined):
        reach = max(reach, (above.high - above.low) / 2)
    rank = int(np.floor((0.5 - reach) * ordered.size + 0.5))
    if rank < 1:
        return Estimate(median, 0.0, 1.0)
    return Estimate(median, float(ordered[rank - 1]), float(ordered[-rank]))


def _error_paths(cohort: Cohort) -> _Paths | str:
    """The three states that fail most, and each run's failures in them."""
    if missing := cohort.lacks((), needs_states=True):
        return missing
    flagged = int(cohort.columns["judged_steps"].sum()) / cohort.total_steps
    if flagged < _LEAST_FLAGGED:
        return f"error flags on {_LEAST_FLAGGED:.0%} of steps; {percent(flagged)} have one"
    rows, states = cohort.errors
    errors = np.bincount(states, minlength=3)
    if errors.sum() < _FEWEST_ERRORS:
        return f"{_FEWEST_ERRORS} failed calls; there are {errors.sum()}"
    worst = np.argsort(-errors, kind="stable")[:3].tolist()
    return worst, [np.bincount(rows[states == it], minlength=cohort.runs.size) for it in worst]


def _many_error_paths(paths: _Paths | str, cohort: Cohort, threshold: float) -> Reading | str:
    if isinstance(paths, str):
        return paths
    (worst, (first, second, third)), errors = paths, cohort.columns["errors"]
    return Reading(
        cohort.resampler.ratio(third, errors).within(0, 1),
        errors > 0,
        (first > 0).astype(np.uint8) + (second > 0) + (third > 0) > 1,
        first + second + third,
        lambda evidence, _: evidence["failing"],
        lambda value: (
            f"{listed([cohort.archive.states[state] for state in worst])} each give at least "
            f"{percent(value)} of the failed calls"
            if value
            else "Calls fail in fewer than three states"
        ),
    )


def _dominant_failure_path(paths: _Paths | str, cohort: Cohort, threshold: float) -> Reading | str:
    if isinstance(paths, str):
        return paths
    state, in_state, errors = paths[0][0], paths[1][0], cohort.columns["errors"]
    share = int(cohort.state_steps[state]) / cohort.total_steps
    return Reading(
        cohort.resampler.ratio(in_state, errors).within(0, 1),
        errors > 0,
        in_state > 0,
        in_state,
        lambda evidence, _: evidence["failing"],
        lambda value: (
            f"{cohort.archive.states[state]}, with {percent(share)} of the steps, gives "
            f"{percent(value)} of the failed calls"
        ),
        floor=share,
    )


def _gives_up(cohort: Cohort, threshold: float) -> Reading | str:
    if missing := cohort.lacks_verdicts_of_checks:
        return missing
    if not cohort.judged.any():
        return "verdicts: no run has one"
    failed, laps = cohort.ended_in("FAILURE"), cohort.columns["final_laps"]
    stopped, steps = failed & (laps >= 2), cohort.columns["final_steps"]
    usual = int(np.bincount(laps[stopped]).argmax()) if stopped.any() else None
    after = f", most often after {counted(usual, 'attempt')}" if usual else ""
    return Reading(
        cohort.resampler.share(stopped, failed),
        failed,
        stopped,
        steps,
        lambda _, row: (cohort.steps[row] - steps[row], cohort.steps[row] - 1),
        lambda value: f"{percent(value)} of failed runs stop in the middle of a repair{after}",
        "no run failed short of a limit",
        usual_laps=usual,
    )


def readers(
    cohort: Cohort, settings: Settings
) -> dict[str, Callable[[Cohort, float], Reading | str]]:
    paths = _error_paths(cohort)
    return {
        "fix_loop": _fix_loop,
        "search_loop": partial(_stretches, "search", "searching"),
        "explore_loop": partial(_stretches, "explore", "exploring"),
        "never_verified": _never_verified,
        "knowledge_unread": partial(_knowledge_unread, settings.knowledge),
        "late_write": _late_write,
        "many_error_paths": partial(_many_error_paths, paths),
        "dominant_failure_path": partial(_dominant_failure_path, paths),
        "gives_up": _gives_up,
    }
