"""Which findings with a subject, and which causes of failure, appeared, vanished or changed."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from markov_fast import _core
from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
from markov_fast.analysis.comparison.design import design_for
from markov_fast.analysis.comparison.difference import Difference, difference
from markov_fast.analysis.diagnosis.examiner import Examiner
from markov_fast.analysis.diagnosis.ranking import FailedFacts, Ranked
from markov_fast.analysis.diagnosis.subjects import SubjectFacts
from markov_fast.analysis.failure_causes import CAUSES, NOT_FAILED, failure_causes
from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.significance import ALPHA
from markov_fast.archive.view import View

Status: TypeAlias = Literal["appeared", "vanished", "more", "less", "undecided"]

# With under this share of the other side's runs, a finding has appeared or vanished.
_NEXT_TO_NONE = 0.1
# A corrected p can then be as low as 0.02.
_PERMUTATIONS_A_TEST, _MOST_PERMUTATIONS = 50, 60_000
_NO_RUNS = Undefined("at least one side has no run to count")


class FindingChange(NamedTuple):
    variant: str
    """The side whose finding this is: the one with more such runs, if both have it."""
    finding: Ranked
    status: Status
    runs: Difference
    """In the share of runs that meet it."""
    is_worse_here: bool
    """Whether that is beyond doubt greater in `variant`."""
    other_steps: float
    """Affected steps per run on the other side. If it is no finding there, in proportion to how
    often it occurs."""


def changed_findings(
    view: View, examiner: Examiner, comparison: ComparisonFacts, candidates: int
) -> list[FindingChange]:
    """A finding is picked for being common on one side, which would bias its test. So the family
    is all that is common in both sides taken together, whether or not it is a finding."""
    if comparison.too_few_runs:
        return []
    names = comparison.baseline, comparison.candidate
    by_key: dict[str, dict[str, Ranked]] = {}
    for name in names:
        for found in examiner.diagnosis(name).findings:
            if isinstance(found.facts, SubjectFacts):
                by_key.setdefault(str(found.facts.topic), {})[name] = found
            elif isinstance(found.facts, FailedFacts):
                by_key.setdefault(found.facts.name, {})[name] = found
    if not by_key:
        return []
    changes = _tested(view, by_key.values(), names, comparison.seed, candidates)
    return sorted(changes, key=lambda it: (it.status == "undecided", -abs(it.runs.delta or 0)))


def _tested(
    whole: View,
    alike: Iterable[dict[str, Ranked]],
    names: tuple[str, str],
    seed: int,
    candidates: int,
) -> Iterator[FindingChange]:
    """Each of `alike` is one finding, by the sides that have it."""
    first, second = (whole.members[name] for name in names)
    view = whole.narrowed(np.concatenate([first, second]))
    sides = np.arange(first.size), first.size + np.arange(second.size)
    topics, causes = _core.common_topics(view.core), failure_causes(view)
    family = (len(topics) + np.unique(causes[causes != NOT_FAILED]).size) * candidates
    design, level = design_for(view, sides, seed), 1 - ALPHA / max(family, 1)
    wanted = min(_PERMUTATIONS_A_TEST * family, _MOST_PERMUTATIONS)
    design.permutations = max(design.permutations, wanted)
    for findings in alike:
        facts = next(iter(findings.values())).facts
        if isinstance(facts, FailedFacts):
            times, among = causes == CAUSES.index(facts.cause.cause), view.runs.judged
        else:
            assert isinstance(facts, SubjectFacts)
            times = _core.occurrences(view.core, facts.topic)
            among = np.ones(times.size, bool)
        found = difference(design, times > 0, among, level, _NO_RUNS, 1)
        is_tested = isinstance(facts, FailedFacts) or facts.topic in topics
        if not isinstance(found.p_value, Undefined):
            found = found.judged(min(found.p_value * family, 1.0) if is_tested else 1.0)
        fuller = names[(found.delta or 0) > 0]
        variant = fuller if fuller in findings else next(iter(findings))
        means = [float(times[side].mean()) for side in sides]
        here, there = means if variant == names[0] else means[::-1]
        finding, is_worse = findings[variant], found.is_decided and variant == fuller
        theirs = (it.steps_per_run for name, it in findings.items() if name != variant)
        other_steps = next(theirs, finding.steps_per_run * there / here)
        yield FindingChange(variant, finding, _status(found), found, is_worse, other_steps)


def _status(found: Difference) -> Status:
    baseline, candidate = found.baseline or 0.0, found.candidate or 0.0
    if found.verdict == "higher":
        return "appeared" if baseline < _NEXT_TO_NONE * candidate else "more"
    if found.verdict == "lower":
        return "vanished" if candidate < _NEXT_TO_NONE * baseline else "less"
    return "undecided"
