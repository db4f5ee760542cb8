"""Finds runs that take most of their steps before they change anything.

Finding out where and how to begin is work that a script could do once for every run.
Example: `ORIENT READ SEARCH READ EDIT` takes 80% of its steps before its first change.
"""

import numpy as np

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule


def measure(cohort: Cohort, threshold: float) -> Measurement | Need:
    before, has_steps = cohort.columns["steps_before_change"], cohort.steps > 0
    if (before == cohort.steps).all():
        return Need("changes")
    shares = before / np.maximum(cohort.steps, 1)
    return Measurement(
        cohort.resampler.median_share(shares, has_steps),
        assessed=has_steps,
        affected=shares > threshold,
        steps=np.ceil(before - threshold * cohort.steps),
        locate=lambda run: (0, min(before[run], cohort.steps[run] - 1)),
    )


REMEDY = Remedy(3, "Supply scaffolding: a script that finds or makes the files.")
RULE = SignalRule(6, measure, REMEDY, threshold=0.5, roles=("change",))
