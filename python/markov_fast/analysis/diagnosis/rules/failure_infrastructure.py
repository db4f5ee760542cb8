"""The provider, the sandbox or the harness ended the run."""

from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.diagnosis.rules._kinds import CauseRule

REMEDY = Remedy(
    3, "Run these again, and have the harness retry such errors: they say nothing of the agent."
)
RULE = CauseRule(1, REMEDY)
