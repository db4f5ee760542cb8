"""What was loaded: the first thing to check before believing any figure."""

from __future__ import annotations

import json
from dataclasses import dataclass

import numpy as np

from markov_fast._sanitize import masked, shortened
from markov_fast.analysis.plain import Figure, Undefined
from markov_fast.archive import Archive
from markov_fast.archive.request import Skipped

# With more than this unclassified, the taxonomy is probably the wrong one.
_MUCH_UNCLASSIFIED = 0.25
_LONGEST_CALL = 200


@dataclass(frozen=True)
class CommonCall:
    tool: str
    input: str
    count: int


@dataclass(frozen=True)
class Loaded:
    runs: int
    tasks: int
    events: int
    """The main agents' steps."""
    subagent_steps: int
    empty_runs: int
    missing_verdicts: int
    taxonomy: str | None
    classified: bool
    """False if the states came ready, in a column."""
    states: tuple[str, ...]
    unclassified_share: Figure
    unclassified_calls: tuple[CommonCall, ...]
    files: dict[str, int]
    columns: dict[str, str]
    skipped: tuple[Skipped, ...]
    unknown_files: tuple[str, ...]
    warnings: tuple[str, ...]


def describe(archive: Archive, most_calls: int = 10) -> Loaded:
    runs, reading, fallback = archive._runs, archive._reading, archive._codes([archive._fallback])
    events = int(runs.steps.sum())
    unclassified = int(archive._core.steps_in(fallback, archive._threads).sum())
    calls = []
    if unclassified and reading.classified:
        calls = json.loads(archive._core.commonest_calls(fallback[0], most_calls))
    name, warnings = archive.taxonomy.name if archive.taxonomy else None, reading.warnings
    if reading.classified and name != "tools" and unclassified > _MUCH_UNCLASSIFIED * events:
        warnings += (
            f"{unclassified / events:.0%} of calls match no rule of the taxonomy `{name}`. For an "
            "agent that does not code, `--taxonomy tools` gives each tool its own state.",
        )
    return Loaded(
        runs=len(runs.steps),
        tasks=int(np.count_nonzero(np.bincount(runs.task))),
        events=events,
        subagent_steps=int(runs.subagent_steps.sum()),
        empty_runs=int((runs.steps == 0).sum()),
        missing_verdicts=int((~runs.judged).sum()),
        taxonomy=name,
        classified=reading.classified,
        states=archive.states,
        unclassified_share=unclassified / events if events else Undefined("there are no steps"),
        unclassified_calls=tuple(
            CommonCall(call["tool"], shortened(masked(call["input"]), _LONGEST_CALL), call["count"])
            for call in calls
        ),
        files=reading.files,
        columns=reading.columns,
        skipped=reading.skipped,
        unknown_files=reading.unknown,
        warnings=warnings,
    )
