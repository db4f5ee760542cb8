"""The run ends in a loop, or the harness says that it was stuck.

The loop is a failure loop of two cycles or a degenerate loop, and up to three steps may follow it.
Without outputs, equal calls that succeed must be four in a row, or the last three.
"""

from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.diagnosis.rules._kinds import CauseRule

REMEDY = Remedy(
    3,
    "Have the harness break in when a call gives the same result a third time, and ask for "
    "another approach.",
)
RULE = CauseRule(5, REMEDY)
