"""One call gives the same output three times, with no wait and no new change between.

Each repeat comes within 16 steps of the last. Repeats tell the agent nothing, and it seldom breaks
out by itself.
Example: `cat app.py`, `cat app.py`, `cat app.py`.
Finding: episodes with four equal calls, or three within six steps, since coming back to a file
    twice is often sound. If these are too few, all episodes count, and only `--full` shows the
    finding.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rule import (
    LEAST_KNOWN,
    Doubt,
    LoopRule,
    Remedy,
    Waste,
    wasted_loops,
)


def vet(cohort: Cohort) -> Need | Doubt | None:
    with_output = cohort.totals["steps_with_output"]
    if not (with_output or cohort.totals["steps_with_call"]):
        return Need("inputs_or_outputs")
    return None if with_output >= LEAST_KNOWN * cohort.total_steps else "no_outputs"


def evidence(cohort: Cohort) -> Waste:
    return wasted_loops(cohort, "degenerate")


REMEDY = Remedy(
    3,
    "Warn the agent at the third repeat, with `markov-fast guard` or markov_fast.Monitor."
    " If the call is a read, put that file's content in the prompt.",
)
RULE = LoopRule(5, REMEDY, vet=vet, repeats_a_call=True, is_proven=True, evidence=evidence)
