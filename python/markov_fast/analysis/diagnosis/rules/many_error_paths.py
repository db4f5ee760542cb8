"""Finds failed calls that are spread over three states or more.

When every kind of step fails, the cause is seldom the prompt, and tuning that will not help.
Example: `READ`, `BUILD` and `TEST` each give a fifth of the failed calls.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule


def measure(cohort: Cohort, threshold: float) -> Measurement | Need:
    if isinstance(paths := cohort.error_paths, Need):
        return paths
    ((_, first), (_, second), (_, third)), errors = paths, cohort.columns["errors"]
    return Measurement(
        cohort.resampler.ratio(third, errors).within(0, 1),
        assessed=errors > 0,
        affected=(first > 0).astype(int) + (second > 0) + (third > 0) > 1,
        steps=first + second + third,
        locate=cohort.where("failing"),
        facts={"states": [cohort.view.states[code] for code, runs in paths if runs.any()]},
    )


REMEDY = Remedy(3, "Repair the environment and the tools before you tune the prompt.")
RULE = SignalRule(7, measure, REMEDY, threshold=0.1)
