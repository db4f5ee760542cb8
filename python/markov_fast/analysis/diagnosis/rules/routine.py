"""One program so often follows another that a single tool could do both.

The second follows in 60% of the first's successes, and 1.5 times as often as chance. Merging them
must save 1% of the steps. A routine never leads from looking to changing, or from changing to
checking, since a decision lies between. Calls made in one turn save nothing; a table without turns
counts each call as one.
Example: `search_file`, and then `goto` the line that it found.
Affects: the later turns.
Fix: have the first tool also do the work of the others.
"""

from markov_fast.analysis.diagnosis.rules._kinds import SubjectRule

RULE = SubjectRule(6, topic="Routine")
