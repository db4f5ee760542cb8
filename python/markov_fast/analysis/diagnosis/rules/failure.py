"""Finds a check that fails with the same error after a change.

The change missed the cause, and the next is likely to miss it too.
Example: `TEST! EDIT TEST!`, with `KeyError: 'id'` both times.
"""

from markov_fast.analysis.diagnosis.rule import LoopRule, Remedy, vet_failed_checks

REMEDY = Remedy(2, "Write down the cause of that error; have it diagnose before it edits again.")
RULE = LoopRule(3, REMEDY, roles=("check", "change"), vet=vet_failed_checks, repeats_a_call=True)
