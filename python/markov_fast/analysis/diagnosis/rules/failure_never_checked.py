"""No check follows the run's last change.

Edits of prose do not count, also where SWE-agent's `edit` goes to an open document. An agent that
may not run code always has this cause, so for a variant with no check only `--full` shows the
finding.
"""

from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.diagnosis.rules._kinds import CauseRule

REMEDY = Remedy(3, "Give it a command that runs the tests, and require that after the last edit.")
RULE = CauseRule(6, REMEDY)
