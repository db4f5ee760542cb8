"""Three cycles or more of searching and then exploring, with no change or check between.

Example: `SEARCH READ SEARCH READ SEARCH READ`.
Finding: episodes that overlap a series of misses, since a review or a question needs no change.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort
from markov_fast.analysis.diagnosis.rule import LoopRule, Remedy, Waste, wasted_loops


def evidence(cohort: Cohort) -> Waste:
    return wasted_loops(cohort, "friction", quotes=False)


REMEDY = Remedy(2, "Write down where things are, or add a tool that finds them in one call.")
RULE = LoopRule(2, REMEDY, roles=("search", "explore"), evidence=evidence)
