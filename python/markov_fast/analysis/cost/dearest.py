"""The runs that cost most, and what filled their contexts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from markov_fast._sanitize import masked
from markov_fast.analysis.cost.bill import SOURCES, figure, labels
from markov_fast.analysis.intervals import Floats, greatest
from markov_fast.archive.view import View

HELD = SOURCES[: SOURCES.index("cache_misses")]
"""The sources that take room in a context."""
_MOST_RUNS = 20
_MOST_BLOCKS = 5


@dataclass(frozen=True)
class DearRunFacts:
    run_id: str
    variant: str
    project: str | None
    steps: int
    cost_usd: float
    is_estimate: bool
    largest_source: str
    largest_source_usd: float


@dataclass(frozen=True)
class Block:
    """One call's result. Turns are positions in `Context.held`, and steps count from 1."""

    step: int
    first_turn: int
    last_turn: int
    program: str
    path: str | None
    tokens: float
    usd: float

    def unquoted(self) -> Self:
        return replace(self, path=None)


@dataclass(frozen=True)
class Context:
    held: NDArray[np.float32]
    """Tokens, as `[turn, source]`."""
    misses: tuple[int, ...]
    blocks: tuple[Block, ...]


def dearest(view: View, sources: Floats) -> list[tuple[int, DearRunFacts]]:
    """Each with its position in the view. `sources` is `by_source(view)`."""
    usd, is_recorded = sources.sum(axis=1), figure(view, "is_recorded")
    projects, project = labels(view, "project")

    def facts(run: int) -> DearRunFacts:
        return DearRunFacts(
            run_id=masked(view.core.names_of(run)[0]),
            variant=masked(view.archive.variants[view.runs.variant[run]]),
            project=masked(projects[project[run]]) or None,
            steps=int(view.runs.steps[run]),
            cost_usd=float(usd[run]),
            is_estimate=not is_recorded[run],
            largest_source=SOURCES[sources[run].argmax()],
            largest_source_usd=float(sources[run].max()),
        )

    runs = greatest(usd, lambda at: view.narrowed(at).keys, _MOST_RUNS)
    return [(run, facts(run)) for run in runs if usd[run] > 0]


def context_of(view: View, run: int) -> Context | None:
    """None unless the run says what two turns or more used."""
    held, misses, blocks = view.ledger.picture(view.core, run, _MOST_BLOCKS)
    if held.size < 2 * len(HELD):
        return None
    numbered = tuple(Block(block[0] + 1, *block[1:]) for block in blocks)
    return Context(held.reshape(-1, len(HELD)), tuple(misses), numbered)
