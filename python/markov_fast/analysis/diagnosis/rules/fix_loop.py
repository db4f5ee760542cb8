"""A failed check is followed by attempt after attempt to fix it.

The agent is guessing, and pays for a change and a check with each guess. The rule needs error flags
on half of the checks.
Example: `TEST! EDIT TEST! EDIT TEST! EDIT TEST` makes three attempts in a row.
Value: attempts per unbroken series. An attempt is a change after a failed round.
Affects: the steps of attempts that fail again.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule


def measure(cohort: Cohort, threshold: float) -> Measurement | Need:
    laps, chains = cohort.columns["fix_laps"], cohort.columns["fix_chains"]
    return cohort.lacks_verdicts_of_checks or Measurement(
        cohort.resampler.ratio(laps, chains).within(1),
        assessed=chains > 0,
        affected=laps > threshold * chains,
        steps=cohort.columns["wasted_steps"],
        locate=cohort.where("fixing"),
    )


REMEDY = Remedy(2, "Write down the fixes for the errors that recur, or script them.")
RULE = SignalRule(1, measure, REMEDY, threshold=2.0, roles=("check", "change"), is_share=False)
