"""A check fails, the agent reads or searches, and its change clears or alters the error.

That is sound debugging, and never a finding.
Example: `TEST! READ EDIT TEST`.
"""

from markov_fast.analysis.diagnosis.rule import LoopRule, vet_failed_checks

RULE = LoopRule(4, roles=("check", "change"), vet=vet_failed_checks)
