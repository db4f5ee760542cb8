"""A check fails with the same error after a change, or a script prints the same output.

The change missed the cause, and the next is likely to miss it too.
Example: `TEST! EDIT TEST!`, with `KeyError: 'id'` both times.
Finding: episodes of four cycles or more. If these are too few, all episodes count, and only
    `--full` shows the finding.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort
from markov_fast.analysis.diagnosis.rule import (
    LoopRule,
    Remedy,
    Waste,
    vet_failed_checks,
    wasted_loops,
)


def evidence(cohort: Cohort) -> Waste:
    return wasted_loops(cohort, "failure")


REMEDY = Remedy(
    2,
    'Add to the prompt: "If a check gives the same result after your change, stop editing. '
    'Confirm that the changed code ran, and find the cause first." Write down the cause of each '
    "error that the examples repeat.",
)
RULE = LoopRule(
    3,
    REMEDY,
    roles=("check", "change"),
    vet=vet_failed_checks,
    repeats_a_call=True,
    is_proven=True,
    evidence=evidence,
)
