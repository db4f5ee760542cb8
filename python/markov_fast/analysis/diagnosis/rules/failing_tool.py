"""A program fails at least 10 times and in 20% of its calls, or in 5% if it edits.

Checks are left out.
Example: `edit` rejects 11% of the edits, most for a syntax error.
Affects: the failed calls, and the steps until recovery.
Fix: show the agent how to call it, or have the tool correct or accept such input.
"""

from markov_fast.analysis.diagnosis.rules._kinds import SubjectRule

RULE = SubjectRule(4, topic="Failing")
