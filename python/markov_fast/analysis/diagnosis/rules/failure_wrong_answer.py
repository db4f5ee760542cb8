"""The run shows none of the other causes.

It is a finding only with the harness's test report, whose commonest result then chooses the fix.
"""

from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.diagnosis.rules._kinds import CauseRule

REMEDY = Remedy(
    1,
    "Have it list what the task requires, and check its result against each point before it "
    "finishes. Compare a few with passing runs to see which point it misses.",
)
RULE = CauseRule(8, REMEDY)
