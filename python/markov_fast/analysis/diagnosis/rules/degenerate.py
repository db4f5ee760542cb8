"""Finds one call that gives the same result three times, with no wait or new change between.

The repeats tell the agent nothing, and it seldom breaks out of them by itself. Coming back to
a file twice amid other work is no finding: the repeats must be more, or close together.
Example: `cat app.py`, `cat app.py`, `cat app.py`.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rule import LEAST_KNOWN, Doubt, LoopRule, Remedy, Waste


def vet(cohort: Cohort) -> Need | Doubt | None:
    with_output = cohort.totals["steps_with_output"]
    if not (with_output or cohort.totals["steps_with_call"]):
        return Need("inputs_or_outputs")
    return None if with_output >= LEAST_KNOWN * cohort.total_steps else "no_outputs"


def evidence(cohort: Cohort) -> Waste:
    def locate(run: int) -> tuple[int, int, str | None]:
        span, episodes = cohort.where("wasted_degenerate")(run), cohort.view.core.episodes(run)
        return next((it[1], it[2], it[4]) for it in episodes if it[:3] == ("degenerate", *span))

    return Waste(cohort.columns["wasted_degenerate_steps"], locate)


REMEDY = Remedy(
    3,
    "Pass each call to markov_fast.Monitor and hand its message to the agent, which breaks the "
    "third repeat. If the call is a read, put that file's content in the prompt.",
)
RULE = LoopRule(5, REMEDY, vet=vet, repeats_a_call=True, is_proven=True, evidence=evidence)
