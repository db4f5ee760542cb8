"""Finds runs that do not check their last change.

What they hand in has never been tried, so the agent cannot know that it works.
Example: `EDIT TEST EDIT READ` ends with two steps since its last check.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule


def measure(cohort: Cohort, threshold: float) -> Measurement | Need:
    if not cohort.columns["checks"].any():
        return Need("checks")
    has_changed = cohort.columns["steps_before_change"] < cohort.steps
    steps = cohort.columns["unverified_steps"]
    share = cohort.resampler.share(steps > 0, has_changed)
    return Measurement(share, has_changed, steps > 0, steps, cohort.last(steps))


REMEDY = Remedy(1, "Require a check after the last change, and name it.")
RULE = SignalRule(4, measure, REMEDY, threshold=0.2, roles=("check", "change"))
