"""Finds a check, a change and a check that make no other type of loop.

That is how work gets done, so it has no remedy. Example: `TEST EDIT TEST`.
"""

from markov_fast.analysis.diagnosis.rule import LoopRule, doubt_of_checks

RULE = LoopRule(1, roles=("check", "change"), vet=doubt_of_checks)
