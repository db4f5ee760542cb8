"""Long stretches of searching.

Example: `SEARCH SEARCH SEARCH SEARCH READ` is a stretch of four.
Value: search steps per unbroken stretch.
Affects: the steps beyond the threshold.
Finding: only the searches in a series of misses. Other searching is work.
"""

import numpy as np

from markov_fast.analysis.diagnosis.cohort import Cohort
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule, Waste


def stretches(cohort: Cohort, threshold: float, role: str, doing: str) -> Measurement:
    """The steps with a role, for each unbroken stretch of them."""
    steps, entries = cohort.columns[f"{role}_steps"], cohort.columns[f"{role}_entries"]
    excess = steps - threshold * entries
    length = cohort.resampler.ratio(steps, entries).within(1)
    return Measurement(length, entries > 0, excess > 0, np.ceil(excess), cohort.where(doing))


def measure(cohort: Cohort, threshold: float) -> Measurement:
    return stretches(cohort, threshold, "search", "searching")


def misses(cohort: Cohort, name: str) -> Waste:
    steps = cohort.columns[name]
    return Waste(steps, cohort.where(name), {"misses": int(steps.sum())})


def evidence(cohort: Cohort) -> Waste:
    return misses(cohort, "missed_searches")


REMEDY = Remedy(2, "It guesses at names. Put the places that the examples look for in the prompt.")
RULE = SignalRule(
    2, measure, REMEDY, threshold=2.0, roles=("search",), is_share=False, evidence=evidence
)
