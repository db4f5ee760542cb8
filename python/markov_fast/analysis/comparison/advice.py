"""What to change: the findings that cost one side more steps than the other."""

from typing import NamedTuple

from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
from markov_fast.analysis.diagnosis.examiner import Examiner
from markov_fast.analysis.diagnosis.findings import LoopFacts, SignalFacts

_MOST_ADVICE = 3
# A finding is advice if it takes half as many steps again as on the other side, and half a step.
_LEAST_RATIO, _LEAST_STEPS = 1.5, 0.5


class AdviceFacts(NamedTuple):
    variant: str
    finding: SignalFacts | LoopFacts
    other_steps: float
    """At stake in a run of the other side."""


def advise(examiner: Examiner, comparison: ComparisonFacts) -> list[AdviceFacts]:
    if comparison.too_few_runs:
        return []
    baseline, candidate, advice = comparison.baseline, comparison.candidate, []
    for variant, other in ((candidate, baseline), (baseline, candidate)):
        theirs = {it.name: it.steps_per_run for it in examiner.diagnosis(other).assessed}
        for found in examiner.diagnosis(variant).findings:
            ours, others = found.steps_per_run, theirs.get(found.name)
            if others is not None and ours >= max(_LEAST_RATIO * others, others + _LEAST_STEPS):
                advice.append(AdviceFacts(variant, found, others))
    return sorted(advice, key=lambda it: it.other_steps - it.finding.steps_per_run)[:_MOST_ADVICE]
