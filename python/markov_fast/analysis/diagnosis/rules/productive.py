"""Any other check, change and check.

That is how work gets done, and never a finding.
Example: `TEST EDIT TEST`.
"""

from markov_fast.analysis.diagnosis.rule import LoopRule, doubt_of_checks

RULE = LoopRule(1, roles=("check", "change"), vet=doubt_of_checks)
