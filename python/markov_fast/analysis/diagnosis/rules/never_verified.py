"""Runs do not check their last change, so the agent cannot know that it works.

Example: `EDIT TEST EDIT READ`.
Value: the share of such runs, among those that make a change and that no limit stopped.
Affects: the steps since the last check.
Finding: runs with no check at all, since a last edit after a check is often a comment. If these are
    too few, all count, and only `--full` shows the finding.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule, Waste


def measure(cohort: Cohort, threshold: float) -> Measurement | Need:
    if not cohort.columns["checks"].any():
        return Need("checks")
    # A run that a limit stopped did not choose to end there.
    has_changed = (cohort.columns["steps_before_change"] < cohort.steps) & ~cohort.ended_in("LIMIT")
    steps = cohort.columns["unverified_steps"] * has_changed
    share = cohort.resampler.share(steps > 0, has_changed)
    return Measurement(share, has_changed, steps > 0, steps, cohort.last(steps))


def evidence(cohort: Cohort) -> Waste:
    is_unchecked = (cohort.columns["checks"] == 0) & ~cohort.ended_in("LIMIT")
    steps = cohort.columns["unverified_steps"] * is_unchecked
    return Waste(steps, cohort.last(steps), {"unchecked": int((steps > 0).sum())})


REMEDY = Remedy(
    1,
    'Add to the prompt, with your own command: "After your last edit, run the tests and read the '
    'result before you finish." Or have the harness run them and hand back any failure.',
)
RULE = SignalRule(
    4, measure, REMEDY, threshold=0.2, roles=("check", "change"), is_proven=True, evidence=evidence
)
