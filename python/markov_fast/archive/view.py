"""The one way in which the rest of the package sees an archive's runs."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from markov_fast import _core
from markov_fast.archive.archive import Archive, RunArrays
from markov_fast.archive.prices import Prices
from markov_fast.archive.request import provenance
from markov_fast.chain import Counts
from markov_fast.taxonomy import resolve

if TYPE_CHECKING:
    from collections.abc import Iterable

    import numpy as np
    from numpy.typing import NDArray


class StateCodes(NamedTuple):
    """Row `i` of the runs took the steps `codes[starts[i]:stops[i]]`, as positions in `states`."""

    codes: NDArray[np.uint16]
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    states: tuple[str, ...]


class View:
    """All of an archive's runs, or some of them. Narrowing one copies no event.

    A run is known by its position in the view, and every array has a value for each. `core` makes
    the passes over their steps.
    """

    def __init__(self, archive: Archive, core: _core.View | None = None) -> None:
        self.archive, self.states, self.taxonomy = archive, archive.states, archive.taxonomy
        self.reading, self.threads = archive._reading, archive._threads
        self.has_details, self.is_whole = archive._core.has_details, core is None
        self.roles = dict(self.taxonomy.roles) if self.taxonomy else {}
        self.fallback = self.taxonomy.fallback if self.taxonomy else "OTHER"
        """The state of calls that no rule matched."""
        # A call's program and path are the same under any taxonomy.
        namer = resolve("coding")._classifier if self.has_details and not core else None
        self.core = core or _core.View(archive._core, self.roles, self.threads, namer)
        self.has_usage = archive._has_usage
        """Whether there are tokens to price."""
        if self.is_whole and self.has_usage:
            self.ledger.serve(self.core)

    def narrowed(self, runs: NDArray[np.integer[Any]]) -> View:
        """The runs at these positions, in this order."""
        return View(self.archive, self.core.narrowed(runs.astype("uint32", copy=False)))

    def of_variant(self, variant: str) -> View:
        return self.narrowed(self.members[variant])

    def shuffled(self) -> View:
        """At random, but alike in any row order."""
        return self.narrowed(self.keys.argsort())

    @cached_property
    def rows(self) -> NDArray[np.uint32]:
        """Each run's row in `archive.runs()`."""
        return self.core.rows()

    @cached_property
    def runs(self) -> RunArrays:
        return self.archive._runs if self.is_whole else self.archive._runs.take(self.rows)

    @cached_property
    def members(self) -> dict[str, NDArray[np.intp]]:
        """The positions of each variant's runs, in ascending order, for those that have any."""
        import numpy as np

        variant, names = self.runs.variant, self.archive.variants
        # NumPy sorts 16-bit keys by radix.
        keys = variant.astype(np.uint16) if len(names) < 2**16 else variant
        pieces = np.split(np.argsort(keys, kind="stable"), np.bincount(variant).cumsum())
        return {name: runs for name, runs in zip(names, pieces, strict=False) if runs.size}

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        """Numbers that order the runs at random, but alike in any row order."""
        return self.core.keys()

    @cached_property
    def rounds(self) -> NDArray[np.uint32]:
        """Stretches of checks with no change between them."""
        return self.core.rounds()

    @cached_property
    def cluster_steps(self) -> dict[str, NDArray[np.uint32]]:
        clusters = self.taxonomy.clusters if self.taxonomy else {}
        return {name: self.steps_in(states) for name, states in clusters.items()}

    @property
    def ledger(self) -> _core.Ledger:
        """What each of the archive's runs cost, and what the money bought."""
        return self.archive._ledger

    @property
    def prices(self) -> Prices:
        return self.archive._prices

    @property
    def exit_statuses(self) -> list[str]:
        """By the numbers in `runs.exit_status`. The first is empty, for runs without one."""
        return self.archive._core.exit_statuses

    def codes(self, states: Iterable[str]) -> list[int]:
        """The codes of those of these states that the archive has."""
        wanted = set(states)
        return [code for code, state in enumerate(self.states) if state in wanted]

    def steps_in(self, states: Iterable[str]) -> NDArray[np.uint32]:
        return self.core.steps_in(self.codes(states))

    def state_codes(self) -> StateCodes:
        return StateCodes(*self.core.state_codes(), self.states)

    def counts(self) -> Counts:
        return Counts._from_core(self.core.counts(), provenance(self.taxonomy, self.reading))

    def context_counts(self, order: int) -> tuple[list[list[int]], _core._Cells]:
        """The chain whose states are the last `order` steps: those that occur, and its cells."""
        return self.core.context_counts(order)


def events_of(archive: Archive) -> _core.Table:
    """`archive.events()` as an Arrow stream, for which PyArrow need not be imported."""
    return archive._events()
