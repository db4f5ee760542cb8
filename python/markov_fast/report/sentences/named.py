"""The words for findings that have a subject."""

import re
from typing import NamedTuple

from markov_fast._sanitize import shortened
from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.diagnosis.subjects import Recovery, SubjectFacts
from markov_fast.report.wording import counted, listed, number, whole_percent

KINDS = {
    "refused_reply": "Refused replies",
    "recurring_error": "Recurring error",
    "stale_instruction": "Missing path or command",
    "failing_tool": "Failing tool",
    "empty_tool": "Empty searches",
    "routine": "Routine",
}
# A longer call is no example of anything.
_LONGEST_CALL = 70
# A recovery is passed on as advice if it ended so many episodes, and such a share of them.
_FEWEST_TIMES, _LEAST_SHARE = 2, 0.25
_TIMEOUT = re.compile(r"timed out|\btimeout\b", re.IGNORECASE)
_INSTALL = re.compile(r"\b(install|(npm|pnpm|yarn|cargo|uv|poetry) add|go get)\b")
_OF_PROJECT = re.compile(r"missing script|make target|\btask\b.*found", re.IGNORECASE)
# A tool that fails in such a share of its calls does not depend on how it is called.
_ALWAYS = 0.9
# Errors of the agent's surroundings, which no better input avoids.
_BARRIERS = {
    "permission denied|not permitted|forbidden|unauthori[sz]ed|authentication|access denied": (
        "Grant the permission or credentials beforehand, or tell it that it has no access."
    ),
    "failed to connect|connection refused|econnrefused|could not resolve host|is unreachable": (
        "Make that service reachable before it starts, or tell it to do without."
    ),
}


class Words(NamedTuple):
    title: str
    sentence: str
    remedy: Remedy


def word_subject(found: SubjectFacts, quotes: bool = True) -> Words:
    """Without `quotes`, nothing in them comes from a call or its output."""
    words = _Wording(found, quotes)
    title = KINDS[found.name] + f": {found.subject}" * (
        quotes and found.subject != "refused replies"
    )
    if found.name == "refused_reply":
        return Words(title, *words.of_replies())
    if found.name == "routine":
        return Words(title, *words.of_routine())
    sentence = words.of_tool() if found.out_of else words.of_error()
    return Words(title, f"{sentence} {words.recovery()}", words.remedy())


class _Wording:
    def __init__(self, found: SubjectFacts, quotes: bool) -> None:
        self._found, self._quotes = found, quotes
        self._runs = f"in {found.runs:,} of {counted(found.all_runs, 'run')}"
        self._program = self._code(next(iter(found.programs), None), "the tool")
        usual = found.recovery
        is_usual = usual and usual.times >= max(_FEWEST_TIMES, _LEAST_SHARE * usual.out_of)
        self._usual = usual if is_usual else None

    def _code(self, text: str | None, otherwise: str) -> str:
        return f"`{text.replace('`', chr(39))}`" if text and self._quotes else otherwise

    def _as_in(self, recovery: Recovery) -> str:
        call = recovery.working_call
        is_telling = self._quotes and len(call) <= _LONGEST_CALL and call != recovery.program
        return f", as in {self._code(call, '')}" if call and is_telling else ""

    def _workaround(self, recovery: Recovery, otherwise: str) -> str:
        """A script of the project is named as it has to be typed."""
        if recovery.working_call == f"./{recovery.program}":
            return self._code(recovery.working_call, otherwise)
        return self._code(recovery.program, otherwise) + self._as_in(recovery)

    def of_replies(self) -> tuple[str, Remedy]:
        replies = counted(self._found.times, "reply", "replies")
        sentence = (
            f"The harness refused {replies}, {self._runs}. Each was paid for and did nothing."
        )
        advice = "Show this rule in the prompt with a wrong and a right reply, or have the harness "
        return sentence, Remedy(1, advice + "accept such replies.")

    def of_routine(self) -> tuple[str, Remedy]:
        found = self._found
        first, second, *rest = (self._code(it, "another") for it in found.programs)
        first = self._code(found.programs[0], "one program")
        sentence = (
            f"After {first} succeeds, the next turn calls {second} in {found.times:,} of "
            f"{counted(found.out_of or 0, 'case')}{f', often then {listed(rest)}' * bool(rest)}, "
            f"{self._runs}. Merging them into one call would save {counted(found.steps, 'turn')}."
        )
        others = listed([second, *rest]) if self._quotes else "what follows"
        return sentence, Remedy(3, f"Have {first} also do the work of {others}, in the same call.")

    def of_tool(self) -> str:
        found = self._found
        verb = "found nothing" if found.name == "empty_tool" else "failed"
        share = whole_percent(found.times / (found.out_of or 1))
        sentence = (
            f"{self._code(found.programs[0], 'It')} {verb} in {found.times:,} of "
            f"{counted(found.out_of or 0, 'call')} ({share}), {self._runs}"
        )
        if found.error and self._quotes and (found.error_share or 0) >= _LEAST_SHARE:
            error = self._code(shortened(found.error, 90), "")
            sentence += f"; {whole_percent(found.error_share or 0)} of these with {error}"
        return sentence + "."

    def of_error(self) -> str:
        found = self._found
        by = f", mostly from {self._program}" * bool(self._quotes and found.programs)
        if found.path:
            return f"It was tried {counted(found.times, 'time')}, {self._runs}."
        return f"It occurred {counted(found.times, 'time')}, {self._runs}{by}."

    def recovery(self) -> str:
        usual = self._found.recovery
        if usual is None:
            return "The agent did not recover within the next few steps."
        if usual.times < min(_FEWEST_TIMES, usual.out_of):
            return f"Recovery took {number(usual.mean_steps)} steps, never twice in the same way."
        other = self._code(usual.program, "another program")
        way = {
            "instead": f"using {other} instead",
            "after": f"using {other} first",
            "reworded": "changing the input",
            "again": "repeating the call",
            "rewritten": "correcting its script",
        }[usual.way]
        return (
            f"Recovery took {number(usual.mean_steps)} steps, most often by {way} "
            f"({usual.times:,} of {usual.out_of:,})."
        )

    def remedy(self) -> Remedy:
        found, usual = self._found, self._usual
        if found.name == "empty_tool":
            return self._for_empty()
        if found.missing in ("module", "command"):
            return self._for_absent()
        if found.name == "stale_instruction":
            example = self._as_in(usual) if usual else ""
            then = f" It now has to look for the right one{example}." * bool(example)
            return Remedy(
                2, f"Remove it from the prompt and examples, or name the real path.{then}"
            )
        if _TIMEOUT.search(found.error or ""):
            return Remedy(
                2, "Tell it the time limit and which commands exceed it, or raise the limit."
            )
        if remedy := self._for_barrier():
            return remedy
        if usual is None or usual.way == "reworded":
            return self._for_bad_input(usual)
        other = self._code(usual.program, "the other program")
        workaround = self._workaround(usual, "the other program")
        if found.missing == "path" and usual.way == "after":
            # Looking before every call would cost more steps than the wrong guesses do.
            advice = f"Describe the project's layout, and tell it to use {other} for a path"
            return Remedy(2, f"{advice} that it has not seen.")
        return {
            "instead": Remedy(2, f"For this job, tell it to use {workaround}."),
            "after": Remedy(1, f"Tell it to use {other} before {self._program}."),
            "again": Remedy(3, f"Retry inside {self._program}, so that no turn is spent on it."),
            "rewritten": Remedy(
                2, "Give it a working script to start from, which avoids this error."
            ),
        }[usual.way]

    def _for_barrier(self) -> Remedy | None:
        """Unless another program gets past it, which is the better advice."""
        found, usual = self._found, self._usual
        if usual and usual.way in ("instead", "after", "again"):
            return None
        if found.error and (found.error_share or 1) >= 0.5:
            for pattern, advice in _BARRIERS.items():
                if re.search(pattern, found.error, re.IGNORECASE):
                    return Remedy(2, advice)
        if usual is None and found.out_of and found.times >= _ALWAYS * found.out_of:
            advice = f"Check that {self._program} is installed and works where the agent runs"
            return Remedy(2, f"{advice}, or tell it to do without.")
        return None

    def _for_absent(self) -> Remedy:
        usual, install = self._usual, "Install it where the agent runs"
        if _OF_PROJECT.search(self._found.error or ""):
            install = "Add it to the project"
        if usual is None:
            return Remedy(2, f"{install}, or say in its instructions what to use in its place.")
        other, example = self._code(usual.program, "the call that works"), self._as_in(usual)
        if _INSTALL.search(usual.working_call):
            return Remedy(2, f"Install it beforehand. The agent now does so itself{example}.")
        if usual.way == "after":
            return Remedy(2, f"{install}, or tell it what it now finds out by {other}.")
        if usual.way == "rewritten":
            return Remedy(2, "Give it a working script to start from, which avoids this error.")
        workaround = self._workaround(usual, "the call that works")
        return Remedy(2, f"{install}, or tell it to use {workaround}.")

    def _for_bad_input(self, usual: Recovery | None) -> Remedy:
        found, program = self._found, self._program
        if usual is None and not found.is_change and found.name == "recurring_error":
            return Remedy(2, "No workaround is common. Remove the cause, or write one down.")
        advice = f"Show it the right way to call {program} in its instructions"
        calls = {usual.failed_call, usual.working_call} if usual else set()
        is_telling = len(calls) == 2 and all(0 < len(call) <= _LONGEST_CALL for call in calls)
        if usual and is_telling and self._quotes and not found.is_change:
            failed, working = self._code(usual.failed_call, ""), self._code(usual.working_call, "")
            return Remedy(2, f"{advice}: {failed} failed, and {working} worked.")
        return Remedy(3, f"{advice}, or have the tool correct or accept such input.")

    def _for_empty(self) -> Remedy:
        usual, program = self._usual, self._program
        if usual and usual.way == "instead":
            other = self._code(usual.program, "the search that then works")
            return Remedy(3, f"Have {program} fall back on {other} when it finds nothing.")
        return Remedy(
            3, f"Have {program} widen its search, or name near matches, when it finds none."
        )
