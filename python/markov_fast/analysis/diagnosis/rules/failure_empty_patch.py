"""The run handed in no patch, by `has_patch`. Where no patch is saved, no run has this cause."""

from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.diagnosis.rules._kinds import CauseRule

REMEDY = Remedy(
    3,
    "Have the submit step refuse an empty diff. If the agent did edit, check that the patch is "
    "taken from the folder it worked in, new files included.",
)
RULE = CauseRule(4, REMEDY)
