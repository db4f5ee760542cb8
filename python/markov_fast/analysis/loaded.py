"""What was loaded: the first thing to check before believing any figure."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from markov_fast._sanitize import masked, shortened
from markov_fast.analysis.audit.checks import audit
from markov_fast.analysis.audit.flaws import AuditEntry, Flaw
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.analysis.pooling import steps_by_state
from markov_fast.archive.request import Skipped
from markov_fast.archive.view import View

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
    notes: tuple[str, ...]
    """What was taken from the files and folders around the traces."""
    warnings: tuple[str, ...]
    audit: tuple[AuditEntry, ...] = ()
    """The flaws of the experiment itself, once they are put into words."""
    flaws: tuple[Flaw, ...] = field(default=(), repr=False, compare=False)
    assumed: tuple[str, ...] = field(default=(), repr=False)
    """Those of the notes that say what reading took for granted."""
    filtered_from: int | None = field(default=None, repr=False)

    @property
    def is_misclassified(self) -> bool:
        is_chosen = self.classified and self.taxonomy != "tools"
        return is_chosen and (self.unclassified_share or 0) > _MUCH_UNCLASSIFIED

    def unquoted(self) -> Self:
        entries = tuple(entry.unquoted() for entry in self.audit)
        skipped = tuple(it.unquoted() for it in self.skipped)
        return replace(self, unclassified_calls=(), audit=entries, skipped=skipped)


def describe(view: View, most_calls: int = 10) -> Loaded:
    runs, reading = view.runs, view.reading
    events, unclassified = int(runs.steps.sum()), int(view.steps_in([view.fallback]).sum())
    calls = []
    if unclassified and reading.classified:
        calls = view.core.commonest_calls(view.states.index(view.fallback), most_calls)
    return Loaded(
        runs=len(runs.steps),
        tasks=int(np.count_nonzero(np.bincount(runs.task))),
        events=events,
        subagent_steps=int(runs.subagent_steps.sum()),
        empty_runs=int((runs.steps == 0).sum()),
        missing_verdicts=int((~runs.judged).sum()),
        taxonomy=view.taxonomy.name if view.taxonomy else None,
        classified=reading.classified,
        states=view.states,
        unclassified_share=unclassified / events if events else Undefined("there are no steps"),
        unclassified_calls=tuple(
            CommonCall(tool, shortened(masked(input), _LONGEST_CALL), count)
            for tool, input, count in calls
        ),
        files=reading.files,
        columns=reading.columns,
        skipped=reading.skipped,
        unknown_files=reading.unknown,
        notes=reading.notes,
        warnings=reading.warnings,
        flaws=audit(view),
        assumed=tuple(note for note in reading.notes if note != reading.kept),
        filtered_from=reading.filtered_from,
    )


def census(view: View) -> dict[str, int]:
    """The steps in each state, the busiest first."""
    steps = steps_by_state(view.states, *view.counts().to_dict().values())
    return dict(sorted(steps.items(), key=lambda entry: -entry[1]))
