"""The run made no call."""

from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.diagnosis.rules._kinds import CauseRule

REMEDY = Remedy(
    3,
    "Read one reply. If it holds a call as plain text, fix the harness's tool-call format; if it "
    "answers or asks, tell the agent to use its tools before it concludes.",
)
RULE = CauseRule(3, REMEDY)
