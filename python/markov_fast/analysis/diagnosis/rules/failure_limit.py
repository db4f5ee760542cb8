"""A limit on steps, cost, context or time stopped the run."""

from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.diagnosis.rules._kinds import CauseRule

REMEDY = Remedy(
    1,
    "Rerun a few with a higher limit. If they still fail, the limit is not the cause: tell the "
    "agent its budget, and to change its approach when half is spent.",
)
RULE = CauseRule(2, REMEDY)
