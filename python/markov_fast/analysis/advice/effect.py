"""Whether an error became rarer after a date."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from markov_fast import _core
from markov_fast.analysis.advice.projects import OTHERS, Projects
from markov_fast.analysis.diagnosis.cohort import FEWEST_A_SIDE, FEWEST_RUNS
from markov_fast.analysis.intervals import Estimate, Resampler, Values, wilson
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.analysis.significance import ALPHA, LEVEL, normal_quantile
from markov_fast.archive.selection import start_times
from markov_fast.archive.view import View

Verdict: TypeAlias = Literal["rarer", "commoner", "no_fall", "undecided", "not_assessable"]
Lack: TypeAlias = Literal["project", "errors", "turns"]
_NO_RUNS = Undefined("one side has no session")
# Past so many times the sessions before the date, more after it add next to nothing.
_FARTHEST = 20
_PROBED = 50


class Rate(NamedTuple):
    met: int
    runs: int
    effective: int
    """As many independent runs would tell as much: those of one task tend to go the same way."""

    @property
    def share(self) -> float:
        return self.met / max(self.runs, 1)


_NONE = Rate(0, 0, 0)


class Watch(NamedTuple):
    """How to find an error again. Its codes are hashes of its text, so they hold in any archive."""

    kind: str
    codes: tuple[int, ...]
    projects: tuple[str, ...]
    """Fingerprints of those whose runs count. With none, all do."""

    def overlaps(self, other: "Watch") -> bool:
        ours, theirs = set(self.projects), set(other.projects)
        return self[:2] == other[:2] and bool(ours & theirs or not ours or not theirs)

    def rate(self, view: View, projects: Projects, among: Values | None = None) -> Rate:
        is_chosen = projects.runs_of(self.projects) & (view.runs.steps > 0)
        view = view.narrowed(np.flatnonzero(is_chosen if among is None else is_chosen & among))
        if not (runs := view.rows.size):
            return _NONE
        topic = {self.kind: self.codes if len(self.codes) > 1 else self.codes[0]}
        has_met = _core.occurrences(view.core, topic) > 0
        found = Resampler(view.runs.task, keys=lambda: view.keys).share(has_met)
        # Wilson's interval, solved for the size that gave it.
        share = float(has_met.mean())
        end = (found.low if share > 0.5 else found.high) or 0.0
        effective = normal_quantile(LEVEL) ** 2 * end * (1 - end) / (end - share) ** 2
        return Rate(int(has_met.sum()), runs, min(max(round(effective), 1), runs))


class Claim(NamedTuple):
    """What is stored with a line of advice."""

    watch: Watch
    since: datetime
    before: Rate


@dataclass(frozen=True)
class Effect:
    before: Rate
    after: Rate
    is_stored: bool
    """Whether `before` is the stored one, since the runs at hand have too few of that time."""
    change: Estimate
    """In the share of runs that meet the error."""
    p_adjusted: Figure
    verdict: Verdict
    more_needed: int | None
    """If undecided, the further runs that would settle it. None if no number would."""
    is_least: bool
    """Whether that holds only if none of them meets the error, and not at the rate so far."""
    lack: Lack | None = None
    """What the runs would have to have for the error to show in them."""


def started_after(view: View, since: datetime) -> tuple[Values, Values]:
    """For each run, whether it is known to have begun from then on, and known to have not."""
    times = start_times(view.archive)[view.rows].astype("datetime64[s]")
    moment = np.datetime64(int(since.timestamp()), "s")
    return times >= moment, times < moment


def effects(view: View, claims: Sequence[Claim]) -> list[Effect]:
    projects = Projects(view)
    return [_effect(view, projects, claim, len(claims)) for claim in claims]


def _lack(view: View, kind: str) -> Lack | None:
    """A table can leave out what traces record, and its errors would then seem to be gone."""
    if any(_core.turns_of(view.core, run) for run in view.keys.argsort()[:_PROBED].tolist()):
        return None
    if kind == "Refusal":
        return "turns"
    has_failures = view.core.survey()["errors"][0].size > 0
    return "errors" if has_failures and not _core.subjects(view.core)["has_errors"] else None


def _effect(view: View, projects: Projects, claim: Claim, tests: int) -> Effect:
    watch, lack = claim.watch, _lack(view, claim.watch.kind)
    if not projects.runs_of(watch.projects).any():
        watch = watch._replace(projects=())
        lack = lack if projects.all == {OTHERS} else "project"
    if lack:
        unknown = Estimate.undefined(_NO_RUNS), _NO_RUNS
        return Effect(claim.before, _NONE, True, *unknown, "not_assessable", None, False, lack)
    after, before = (watch.rate(view, projects, it) for it in started_after(view, claim.since))
    is_stored = before.runs < min(FEWEST_RUNS, claim.before.runs)
    before = claim.before if is_stored else before
    change = Estimate.undefined(_NO_RUNS)
    p_adjusted: Figure = _NO_RUNS
    verdict: Verdict = "undecided"
    if before.runs and after.runs:
        change, verdict = Estimate(*_change(before, after)), _verdict(before, after, tests)
        p_adjusted = min(_fisher(before, after) * tests, 1.0)
    more = _more_needed(before, after, tests) if verdict == "undecided" else (None, False)
    return Effect(before, after, is_stored, change, p_adjusted, verdict, *more)


def _change(before: Rate, after: Rate) -> tuple[float, float, float]:
    """Newcombe's interval, from Wilson's for each share."""
    old, new = before.share, after.share
    (old_low, old_high), (new_low, new_high) = (
        wilson(it.share, it.effective) for it in (before, after)
    )
    below, above = (
        math.hypot(new - new_low, old_high - old),
        math.hypot(new_high - new, old - old_low),
    )
    return new - old, new - old - below, new - old + above


def _fisher(before: Rate, after: Rate) -> float:
    """Twice the nearer tail, at the effective sizes."""
    fewer, more = sorted((before, after), key=lambda it: it.share)
    size, other = fewer.effective, more.effective
    met = round(fewer.share * size)
    total = met + round(more.share * other)
    whole, tail = _log_choices(size + other, total), 0.0
    for count in range(met, max(total - other, 0) - 1, -1):
        term = math.exp(_log_choices(size, count) + _log_choices(other, total - count) - whole)
        tail += term
        if term <= tail * 1e-12:
            break
    return min(2 * tail, 1.0)


def _log_choices(among: int, chosen: int) -> float:
    return math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)


def _verdict(before: Rate, after: Rate, tests: int) -> Verdict:
    if after.runs < FEWEST_A_SIDE:
        return "undecided"
    _, low, high = _change(before, after)
    if (high < 0 or low > 0) and _fisher(before, after) * tests <= ALPHA:
        return "rarer" if high < 0 else "commoner"
    return "no_fall" if low > -before.share / 2 and high >= 0 else "undecided"


def _more_needed(before: Rate, after: Rate, tests: int) -> tuple[int | None, bool]:
    """Later runs are taken to be as independent as those of the fuller side."""
    fuller = max(before, after, key=lambda it: it.runs)
    for share in (after.share, 0.0) if before.met else ():
        more = 1
        while more <= _FARTHEST * max(before.runs, after.runs, FEWEST_RUNS):
            runs = after.runs + more
            effective = max(runs * fuller.effective // fuller.runs, 1)
            later = Rate(after.met + round(share * more), runs, effective)
            verdict = _verdict(before, later, tests)
            if verdict == "rarer" or (share and verdict != "undecided"):
                return more, not share
            more += 1 + more // 20
    return None, False
