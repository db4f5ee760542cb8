"""Failed runs stop in the middle of a repair, although no limit stopped them.

The agent cannot get past an error. The rule needs error flags on half of the checks. `usual_laps`
is the commonest number of attempts.
Example: `TEST! EDIT TEST! EDIT TEST!`, and then the run ends.
Value: the share of such failed runs that stop after two attempts or more, with the last check
    failing.
Affects: the steps of those attempts.
"""

import numpy as np

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule


def measure(cohort: Cohort, threshold: float) -> Measurement | Need:
    if need := cohort.lacks_verdicts_of_checks:
        return need
    if not cohort.judged.any():
        return Need("verdicts")
    failed, laps = cohort.ended_in("FAILURE"), cohort.columns["final_laps"]
    stopped, steps = failed & (laps >= 2), cohort.columns["final_steps"]
    return Measurement(
        cohort.resampler.share(stopped, failed),
        assessed=failed,
        affected=stopped,
        steps=steps,
        locate=cohort.last(steps),
        facts={"usual_laps": int(np.bincount(laps[stopped]).argmax()) if stopped.any() else None},
        # The signal counts failed runs alone, so a link to failure would be true by definition.
        compared=(laps >= 2) & ~cohort.ended_in("LIMIT"),
    )


REMEDY = Remedy(2, "Write down a way past the error that it stops on, or split the task.")
RULE = SignalRule(9, measure, REMEDY, threshold=0.5, roles=("check", "change"))
