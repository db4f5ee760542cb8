"""Why runs failed, in sentences, and what to do about each cause."""

from collections.abc import Mapping

from markov_fast._sanitize import masked, shortened
from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.diagnosis.rules import CAUSE_RULES
from markov_fast.analysis.failure_causes import CauseFacts
from markov_fast.report.wording import counted, listed

_LONGEST_STATUS = 50

TITLES = {
    "infrastructure": "Ended by the infrastructure",
    "limit": "Stopped by a limit",
    "no_calls": "Failed without a call",
    "empty_patch": "Handed in no patch",
    "stuck": "Ended in a loop",
    "never_checked": "Failed with an unchecked change",
    "last_check_failed": "Stopped on a failing check",
    "wrong_answer": "Wrong answer",
}
PHRASES = {
    "infrastructure": "ended in an error of the provider, sandbox or harness",
    "limit": "hit a limit",
    "no_calls": "made no call",
    "empty_patch": "handed in no patch",
    "stuck": "ended in a loop",
    "never_checked": "did not check the last change",
    "last_check_failed": "stopped with the last check failing",
    "wrong_answer": "finished normally with a wrong result",
}
"""Each can follow "this run" or "3 runs"."""

_BY_REPORT = {
    "not_applied": Remedy(
        3, "Have the submit step try the patch on a clean checkout, and hand back any error."
    ),
    "broke_others": Remedy(
        1, "Have it run the existing tests of every module that it changed before it finishes."
    ),
    "partly_fixed": Remedy(
        1,
        "Have it list every case that the task names or implies, and test each before it finishes.",
    ),
    "not_fixed": Remedy(
        1,
        "Its own checks miss what the task asks for. Have it first write a test from the task's "
        "words that fails, and keep that test unchanged until it passes.",
    ),
}
_REPORT_PHRASES = {
    "not_applied": "had a patch that did not apply",
    "broke_others": "fixed the issue but broke other tests",
    "partly_fixed": "passed only some of the task's tests",
    "not_fixed": "passed none of the task's tests",
}


def quoted_statuses(statuses: Mapping[str, int]) -> str:
    """With their counts, if there are several."""
    names = [f"`{shortened(masked(status), _LONGEST_STATUS)}`" for status in statuses]
    if len(names) > 1:
        names = [f"{name} {n:,}" for name, n in zip(names, statuses.values(), strict=True)]
    return ", ".join(names)


def cause_sentence(found: CauseFacts) -> str:
    sentence = f"{found.runs:,} of {counted(found.failed, 'failed run')} {PHRASES[found.cause]}"
    if found.cause in ("infrastructure", "limit"):
        return sentence + f" ({quoted_statuses(found.statuses)})" * bool(found.statuses) + "."
    parts = [f"{runs:,} {_REPORT_PHRASES[name]}" for name, runs in _conditions(found)]
    if not parts or found.cause in ("no_calls", "empty_patch"):
        return f"{sentence}."
    return f"{sentence}. By the harness's report, {listed(parts)}."


def cause_remedy(found: CauseFacts) -> Remedy:
    """For wrong answers, that of the commonest condition, if the reports tell of most of them."""
    conditions = _conditions(found)
    if found.cause == "wrong_answer" and 2 * sum(runs for _, runs in conditions) >= found.runs:
        return _BY_REPORT[conditions[0][0]]
    return CAUSE_RULES[f"failure_{found.cause}"].remedy


def causes_line(found: Mapping[str, CauseFacts]) -> str:
    if not found:
        return "No run failed."
    failed = counted(next(iter(found.values())).failed, "failed run")
    return f"Of {failed}, {listed([f'{it.runs:,} {PHRASES[name]}' for name, it in found.items()])}."


def _conditions(found: CauseFacts) -> list[tuple[str, int]]:
    """Those that occur, the commonest first."""
    return sorted(((k, n) for k, n in vars(found.report).items() if n), key=lambda it: -it[1])
