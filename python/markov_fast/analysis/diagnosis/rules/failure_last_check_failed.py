"""The run stopped after a check that failed.

Without outputs, a check that fails but exits with 0 is not seen.
"""

from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.diagnosis.rules._kinds import CauseRule

REMEDY = Remedy(
    1,
    "Tell it not to finish while its last check fails, unless that check failed in the same way "
    "before its change.",
)
RULE = CauseRule(7, REMEDY)
