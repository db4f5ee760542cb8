"""Failed calls are spread over three states or more.

When every kind of step fails, the cause is seldom the prompt. The rule needs error flags on 90% of
steps, and 20 failed calls.
Example: `READ`, `BUILD` and `TEST` each give a fifth of the failed calls.
Value: the third largest share of the failed calls that one state gives.
Affects: the failed calls of those three states.
Finding: runs in which two of them fail, leaving out checks.
"""

import numpy as np

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule, Waste
from markov_fast.analysis.intervals import Values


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


def failed_tools(cohort: Cohort) -> list[Values]:
    """For each of the states that fail most, unless it is a check, each run's failures in it."""
    paths, view = cohort.error_paths, cohort.view
    assert not isinstance(paths, Need)
    checks = view.codes(view.roles.get("check", ()))
    return [runs * (code not in checks) for code, runs in paths]


def evidence(cohort: Cohort) -> Waste:
    failures = np.array(failed_tools(cohort))
    return Waste(failures.sum(0) * (np.count_nonzero(failures, 0) > 1), cohort.where("failing"))


REMEDY = Remedy(3, "Repair the environment and the tools before you tune the prompt.")
RULE = SignalRule(7, measure, REMEDY, threshold=0.1, evidence=evidence)
