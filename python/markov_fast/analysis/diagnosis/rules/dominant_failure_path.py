"""One state gives nearly all of the failed calls.

The agent keeps to one way of taking that step, although it does not work. The rule has the same
needs as `many_error_paths`.
Example: `EDIT`, with 30% of the steps, gives 90% of the failed calls.
Value: that share of the failed calls. It must also exceed the state's share of the steps.
Affects: those failed calls.
Finding: only if the state is not a check. A test that fails is doing its job.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule, Waste
from markov_fast.analysis.diagnosis.rules.many_error_paths import failed_tools


def measure(cohort: Cohort, threshold: float) -> Measurement | Need:
    if isinstance(paths := cohort.error_paths, Need):
        return paths
    (code, in_state), errors = paths[0], cohort.columns["errors"]
    state = cohort.view.states[code]
    step_share = cohort.state_steps[state] / cohort.total_steps
    return Measurement(
        cohort.resampler.ratio(in_state, errors).within(0, 1),
        assessed=errors > 0,
        affected=in_state > 0,
        steps=in_state,
        locate=cohort.where("failing"),
        facts={"state": state, "step_share": step_share},
        floor=step_share,
    )


def evidence(cohort: Cohort) -> Waste:
    return Waste(failed_tools(cohort)[0], cohort.where("failing"))


REMEDY = Remedy(1, "Give it another strategy for that one kind of step.")
RULE = SignalRule(8, measure, REMEDY, threshold=0.8, evidence=evidence)
