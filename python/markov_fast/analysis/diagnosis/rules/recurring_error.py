"""Calls fail with one error signature, in task after task.

A test's own failure does not count. Nor does an error that goes when the agent changes the work and
runs the program again: the check did its job. It does count if the change is to the failing script
itself. Refused and cancelled calls are left out, and so are programs that answer by their exit
code, such as `which`, `test` and `diff`.
Example: `No module named pytest`, after which the agent runs `bin/test`.
Affects: the failed calls, and the steps until recovery.
Fix: depends on how the agent recovers. Install what is missing, or tell it what worked.
"""

from markov_fast.analysis.diagnosis.rules._kinds import SubjectRule

RULE = SubjectRule(2, topic="Error")
