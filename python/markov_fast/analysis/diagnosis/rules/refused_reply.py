"""The harness refuses the model's replies, as for their format. Each is paid for and does nothing.

Example: `Please always provide EXACTLY ONE action in triple backticks`.
Affects: those replies.
Fix: show the rule in the prompt with a wrong and a right reply, or have the harness accept such
    replies.
"""

from markov_fast.analysis.diagnosis.rules._kinds import SubjectRule

RULE = SubjectRule(1, topic="Refusal")
