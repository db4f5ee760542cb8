"""Finds long stretches of searching.

A search that follows a search means that the first did not find what the agent wanted.
Example: `SEARCH SEARCH SEARCH SEARCH READ` is a stretch of four, with two steps at stake.
"""

import numpy as np

from markov_fast.analysis.diagnosis.cohort import Cohort
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule


def stretches(cohort: Cohort, threshold: float, role: str, doing: str) -> Measurement:
    """The steps with a role, for each unbroken stretch of them."""
    steps, entries = cohort.columns[f"{role}_steps"], cohort.columns[f"{role}_entries"]
    excess = steps - threshold * entries
    length = cohort.resampler.ratio(steps, entries).within(1)
    return Measurement(length, entries > 0, excess > 0, np.ceil(excess), cohort.where(doing))


def measure(cohort: Cohort, threshold: float) -> Measurement:
    return stretches(cohort, threshold, "search", "searching")


REMEDY = Remedy(2, "Write down what it keeps looking for, and say where that is.")
RULE = SignalRule(2, measure, REMEDY, threshold=2.0, roles=("search",), is_share=False)
