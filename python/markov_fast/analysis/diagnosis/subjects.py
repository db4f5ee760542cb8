"""Findings that name an error, a tool or a routine. docs/findings.md has the method."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from markov_fast import _core
from markov_fast._sanitize import masked, shortened
from markov_fast.analysis.diagnosis.behind import Episodes
from markov_fast.analysis.diagnosis.cohort import Cohort
from markov_fast.analysis.diagnosis.findings import NO_COST, RuleFacts, against_the_rest
from markov_fast.analysis.diagnosis.rules import SUBJECT_RULES
from markov_fast.analysis.intervals import Values
from markov_fast.analysis.plain_data import Figure

LEFT_OUT = "[left out]"
_WIDTH = 200
# Masking is slow, and a key that this cut splits is far past what is shown.
_MOST_MASKED = 2000
_NAMES = {rule.topic: name for name, rule in SUBJECT_RULES.items()}
# Their exit code is an answer. The second set also has true errors, which come with a text.
_PROBES = {"which", "command", "type", "test", "[", "pgrep", "pidof", "diff", "cmp"}
_SILENT_PROBES = {"git diff", "git grep", "grep", "rg"}
# One that fails in more of its calls is not installed, or broken.
_MOST_ANSWERS = 0.75

Topic: TypeAlias = dict[str, Any]
"""The core's name for a subject, which is the same in every variant of an archive."""


@dataclass(frozen=True)
class ToolUse:
    program: str
    calls: int
    runs: int
    failed: int
    empty: int
    refused: int

    def unquoted(self) -> Self:
        """A shell's program is a part of its input."""
        return replace(self, program=LEFT_OUT)


@dataclass(frozen=True)
class Recovery:
    """What worked most often."""

    way: Literal["instead", "after", "reworded", "again", "rewritten"]
    program: str | None
    """The one that did the job `instead`, or that the call worked `after`."""
    times: int
    out_of: int
    mean_steps: float
    """From the first failure, over the episodes that recovered in any way."""
    failed_call: str
    working_call: str
    """Of one such episode; for `after`, the call that helped."""


@dataclass(frozen=True)
class SubjectFacts(RuleFacts):
    topic: Topic
    error: str | None
    error_share: float | None
    """For a tool, the share of its episodes that begin with `error`."""
    path: str | None
    missing: Literal["module", "command", "path"] | None
    programs: tuple[str, ...]
    is_change: bool
    times: int
    out_of: int | None
    """The calls in which it could have happened."""
    recovery: Recovery | None
    cost_usd: Figure
    episodes: Episodes

    @property
    def subject(self) -> str:
        if self.name in ("failing_tool", "empty_tool", "routine"):
            return " → ".join(self.programs)
        return self.path or self.error or "refused replies"


class Subjects:
    """What the core found in one variant."""

    def __init__(self, cohort: Cohort) -> None:
        found = _core.subjects(cohort.view.core)
        self.tools = tuple(ToolUse(**_quoted_all(tool)) for tool in found["tools"])
        places = zip(found["named"], found["episodes"], strict=True)
        findings = (_facts(cohort, named, *episodes) for named, episodes in places)
        self.findings = [it for it in findings if not _is_an_answer(it)]
        self.has_errors: bool = found["has_errors"]
        """Whether any call of the archive comes with the text of its error."""
        self.claimed: Values = found["claimed"]
        """Each run's steps that they claim."""
        self.claimed_in_loops: dict[str, Values] = found["claimed_in_loops"]


def _is_an_answer(found: SubjectFacts) -> bool:
    if found.name not in ("failing_tool", "recurring_error") or not found.programs:
        return False
    is_silent = not found.error and found.times < _MOST_ANSWERS * (found.out_of or 0)
    return found.programs[0] in _PROBES or (is_silent and found.programs[0] in _SILENT_PROBES)


def _quoted(text: str) -> str:
    return shortened(" ".join(masked(text[:_MOST_MASKED]).split()), _WIDTH)


def _quoted_all(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: _quoted(it) if isinstance(it, str) else it for key, it in fields.items()}


def _facts(
    cohort: Cohort, named: dict[str, Any], runs: Values, first: Values, last: Values
) -> SubjectFacts:
    story, (kind,) = _quoted_all(named["story"]), named["topic"]
    is_stale = story["missing"] == "command" or (story["missing"] == "path" and story["is_named"])
    times = np.bincount(runs, minlength=cohort.size)
    lengths = last - first + 1
    spanned = np.bincount(runs, lengths, cohort.size)

    def longest(run: int) -> tuple[int, int]:
        start = int(np.searchsorted(runs, run))
        at = start + int(lengths[start : start + times[run]].argmax())
        return first[at], last[at]

    return SubjectFacts(
        "stale_instruction" if is_stale else _NAMES[kind],
        runs=int(np.count_nonzero(times)),
        steps=named["steps"],
        all_runs=cohort.size,
        examples=cohort.examples((times > 0) & (cohort.steps > 0), spanned, longest),
        association=against_the_rest(cohort, times > 0),
        topic=named["topic"],
        error=story["error"],
        error_share=story["error_share"],
        is_change=story["is_change"],
        path=story["path"],
        missing=story["missing"],
        programs=tuple(map(_quoted, story["programs"])),
        times=story["times"],
        out_of=story["out_of"],
        recovery=story["recovery"] and Recovery(**_quoted_all(story["recovery"])),
        cost_usd=NO_COST if named["cost_usd"] is None else named["cost_usd"],
        episodes=Episodes(cohort.view.rows[runs], first + 1, last + 1),
    )
