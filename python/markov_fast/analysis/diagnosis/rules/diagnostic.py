"""Finds a failed check after which reading leads to a change that clears or alters the error.

That is sound debugging, so it has no remedy. Example: `TEST! READ EDIT TEST`.
"""

from markov_fast.analysis.diagnosis.rule import LoopRule, vet_failed_checks

RULE = LoopRule(4, roles=("check", "change"), vet=vet_failed_checks)
