"""Finds long stretches of reading and looking around.

All that is read fills the context, and is paid for again on every later turn.
Example: `ORIENT READ READ READ READ EDIT` is a stretch of five, with three steps at stake.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule
from markov_fast.analysis.diagnosis.rules.search_loop import stretches


def measure(cohort: Cohort, threshold: float) -> Measurement:
    return stretches(cohort, threshold, "explore", "exploring")


REMEDY = Remedy(1, "Say where to start and when to stop reading, or supply a map of the project.")
RULE = SignalRule(3, measure, REMEDY, threshold=2.0, roles=("explore",), is_share=False)
