"""Runs take most of their steps before they change anything.

A script could find out where to begin, once for all runs.
Example: `ORIENT READ SEARCH READ EDIT` takes 80% of its steps before its first change.
Value: the median of that share, among runs with a change.
Affects: the steps beyond the threshold.
"""

import numpy as np

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule


def measure(cohort: Cohort, threshold: float) -> Measurement | Need:
    before = cohort.columns["steps_before_change"]
    # A run that changes nothing is a review or an answer, and is not late.
    has_changed = before < cohort.steps
    if not has_changed.any():
        return Need("changes")
    shares = before / np.maximum(cohort.steps, 1)
    return Measurement(
        cohort.resampler.median_share(shares, has_changed),
        assessed=has_changed,
        affected=has_changed & (shares > threshold),
        steps=np.ceil(before - threshold * cohort.steps),
        locate=lambda run: (0, before[run]),
    )


REMEDY = Remedy(3, "Supply scaffolding: a script that finds or makes the files.")
RULE = SignalRule(6, measure, REMEDY, threshold=0.5, roles=("change",))
