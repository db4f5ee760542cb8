"""Long stretches of reading and looking around.

Example: `ORIENT READ READ READ READ EDIT` is a stretch of five.
Value: explore steps per unbroken stretch.
Affects: the steps beyond the threshold.
Finding: only the reads in a series of misses. Other reading is work.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule, Waste
from markov_fast.analysis.diagnosis.rules.search_loop import misses, stretches


def measure(cohort: Cohort, threshold: float) -> Measurement:
    return stretches(cohort, threshold, "explore", "exploring")


def evidence(cohort: Cohort) -> Waste:
    return misses(cohort, "missed_reads")


REMEDY = Remedy(1, "Have it list a folder before it opens files there, or supply a map of them.")
RULE = SignalRule(
    3, measure, REMEDY, threshold=2.0, roles=("explore",), is_share=False, evidence=evidence
)
