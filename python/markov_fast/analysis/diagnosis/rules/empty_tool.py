"""A search finds nothing at least 10 times and in 35% of its calls.

Example: `find_file` finds nothing in 146 of 323 calls.
Affects: the empty calls.
Fix: have the tool widen its search, name near matches, or fall back on the search that works.
"""

from markov_fast.analysis.diagnosis.rules._kinds import SubjectRule

RULE = SubjectRule(5, topic="Empty")
