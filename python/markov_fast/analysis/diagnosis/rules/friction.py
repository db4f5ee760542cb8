"""Finds three laps or more of searching and then reading, with no change or check between.

A review or a question needs no change, so only a loop with a series of misses is a finding.
Example: `SEARCH READ SEARCH READ SEARCH READ`.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort
from markov_fast.analysis.diagnosis.rule import LoopRule, Remedy, Waste, wasted_loops


def evidence(cohort: Cohort) -> Waste:
    return wasted_loops(cohort, "friction", quotes=False)


REMEDY = Remedy(2, "Write down where things are, or add a tool that finds them in one call.")
RULE = LoopRule(2, REMEDY, roles=("search", "explore"), evidence=evidence)
