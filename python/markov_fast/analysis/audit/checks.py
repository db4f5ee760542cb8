"""Every check of an experiment. docs/audit.md describes each."""

from markov_fast.analysis.audit import of_files, of_runs
from markov_fast.analysis.audit.flaws import Flaw
from markov_fast.archive.view import View

_CHECKS = (
    of_runs.empty_runs,
    of_runs.broken_calls,
    of_runs.infrastructure,
    of_runs.duplicate_runs,
    of_files.merged_copies,
    of_files.unmatched_verdicts,
    of_files.unreadable_files,
    of_runs.partial_figures,
    of_runs.unpriced,
    of_runs.split_variants,
)


def audit(view: View) -> tuple[Flaw, ...]:
    return tuple(flaw for check in _CHECKS for flaw in check(view))
