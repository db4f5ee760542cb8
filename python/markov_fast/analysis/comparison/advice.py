"""What to change: the findings that cost one side more steps than the other."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
from markov_fast.analysis.comparison.changed_findings import FindingChange
from markov_fast.analysis.diagnosis.examiner import Examiner
from markov_fast.analysis.diagnosis.ranking import Ranked
from markov_fast.analysis.diagnosis.subjects import SubjectFacts

_MOST_ADVICE = 3
# A finding is advice if it takes half as many steps again as on the other side, and half a step.
_LEAST_RATIO, _LEAST_STEPS = 1.5, 0.5


class AdviceFacts(NamedTuple):
    variant: str
    finding: Ranked
    steps: float
    other_steps: float
    """Affected steps per run, on each side."""


def advise(
    examiner: Examiner, comparison: ComparisonFacts, changes: Sequence[FindingChange]
) -> list[AdviceFacts]:
    if comparison.too_few_runs:
        return []
    named = [
        AdviceFacts(it.variant, it.finding, it.finding.steps_per_run, it.other_steps)
        for it in changes
        if it.is_worse_here and it.finding.is_proven and isinstance(it.finding.facts, SubjectFacts)
    ]
    found = [*named, *_of_rules(examiner, comparison.baseline, comparison.candidate)]
    return sorted(found, key=lambda it: it.other_steps - it.steps)[:_MOST_ADVICE]


def _of_rules(examiner: Examiner, baseline: str, candidate: str) -> Iterator[AdviceFacts]:
    for variant, other in ((candidate, baseline), (baseline, candidate)):
        theirs = {it.name: it.steps_per_run for it in examiner.diagnosis(other).assessed}
        # Where it is a finding there too, both figures are those of `analyze`.
        findings = examiner.diagnosis(other).findings
        theirs |= {it.facts.name: it.steps_per_run for it in findings if it.facts.name in theirs}
        for found in examiner.diagnosis(variant).findings:
            ours, others = found.steps_per_run, theirs.get(found.facts.name)
            if others is None or not found.is_proven:
                continue
            if ours >= max(_LEAST_RATIO * others, others + _LEAST_STEPS):
                yield AdviceFacts(variant, found, ours, others)
