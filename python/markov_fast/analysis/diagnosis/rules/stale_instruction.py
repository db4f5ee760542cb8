"""The agent tries a command or a path that does not exist.

Paths are taken relative to the run's project.
Example: `mvn: command not found`, in a project that has only `./mvnw`.
Affects: the failed calls, and the steps until recovery.
Fix: install the command, or correct the prompt that names it.
"""

from markov_fast.analysis.diagnosis.rules._kinds import SubjectRule

RULE = SubjectRule(3, topic="Path")
