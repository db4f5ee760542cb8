"""Runs and their events, classified and in memory."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from markov_fast import _core
from markov_fast.archive.prices import Prices
from markov_fast.archive.request import Reading, provenance
from markov_fast.chain import Counts
from markov_fast.chain.naming import ENDS
from markov_fast.taxonomy import Taxonomy, resolve

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

_ESTIMATE = "estimated_cost_usd"


@dataclass(frozen=True)
class RunArrays:
    """One value of each field for each run. Unknown numbers are NaN."""

    variant: NDArray[np.uint32]
    """Positions in `Archive.variants`."""
    task: NDArray[np.uint32]
    """Numbered by name. A run without a task has a number of its own."""
    steps: NDArray[np.int64]
    subagent_steps: NDArray[np.uint32]
    end: NDArray[np.uint8]
    """Positions in `ENDS`."""
    limited: NDArray[np.bool_]
    exit_status: NDArray[np.uint32]
    score: NDArray[np.float64]
    cost_usd: NDArray[np.float64]
    """Recorded, or else estimated."""
    cost_is_estimate: NDArray[np.bool_]
    input_tokens: NDArray[np.float64]
    output_tokens: NDArray[np.float64]

    @property
    def passed(self) -> NDArray[np.bool_]:
        is_passed: NDArray[np.bool_] = self.end == ENDS.index("SUCCESS")
        return is_passed

    @property
    def judged(self) -> NDArray[np.bool_]:
        is_judged: NDArray[np.bool_] = self.end != ENDS.index("UNKNOWN")
        return is_judged

    def take(self, runs: NDArray[np.uint32]) -> RunArrays:
        return RunArrays(**{name: values[runs] for name, values in vars(self).items()})


class Archive:
    """Runs and their events, classified and in memory. Made by `load`; it never changes."""

    def __init__(
        self,
        core: _core.Archive,
        taxonomy: Taxonomy | None,
        reading: Reading,
        threads: int | None = None,
        prices: Prices | None = None,
    ) -> None:
        self._core = core
        self._taxonomy = taxonomy
        self._reading = reading
        self._threads = threads
        self._prices = prices or Prices()

    @cached_property
    def states(self) -> tuple[str, ...]:
        """The states, in the order of their codes."""
        return tuple(self._core.states)

    @cached_property
    def variants(self) -> tuple[str, ...]:
        """The variants, sorted."""
        return tuple(self._core.variants)

    @property
    def taxonomy(self) -> Taxonomy | None:
        """What gives the states roles and clusters; None for ready states of no known kind."""
        return self._taxonomy

    @property
    def notes(self) -> tuple[str, ...]:
        """What was taken from the files and folders around the traces, and how to change that."""
        return self._reading.notes

    def events(self) -> pa.Table:
        """A row for each call, sub-agents' included, in order within each run."""
        import pyarrow as pa

        return pa.table(self._events())

    def turns(self) -> pa.Table:
        """A row for each reply of the model that the traces record, in order within each run."""
        import pyarrow as pa

        return pa.table(self._core.turns_table())

    def runs(self) -> pa.Table:
        """A row for each run."""
        import pyarrow as pa

        table = self._stated_runs()
        if _ESTIMATE in table.column_names:
            return table
        if not self._has_usage:
            return table.append_column(_ESTIMATE, pa.nulls(table.num_rows, pa.float64()))
        estimates = pa.array(self._ledger.figure("estimate_usd"), from_pandas=True)
        return table.append_column(_ESTIMATE, estimates)

    def counts(self) -> Counts:
        """The main agents' transitions."""
        arrays = _core.View(self._core, {}, self._threads, None).counts()
        return Counts._from_core(arrays, provenance(self._taxonomy, self._reading))

    def __repr__(self) -> str:
        runs, events = self._core.size
        return f"<Archive of {runs:,} runs, {events:,} events, {len(self.variants):,} variant(s)>"

    @cached_property
    def _runs(self) -> RunArrays:
        import numpy as np

        arrays = self._core.run_arrays()
        cost, is_estimate = arrays["cost_usd"], np.zeros(arrays["cost_usd"].shape, bool)
        if self._has_usage:
            priced = self._ledger.figure("cost_usd")
            is_estimate = np.isnan(cost) & ~np.isnan(priced)
            cost[is_estimate] = priced[is_estimate]
        return RunArrays(**arrays, cost_is_estimate=is_estimate)

    @cached_property
    def _has_usage(self) -> bool:
        """Without it, no price is looked up and no ledger is made, unless `cost` asks for one."""
        return _core.Ledger.can_add_to(self._core)

    @cached_property
    def _ledger(self) -> _core.Ledger:
        look_up = self._prices.tiers if self._has_usage else lambda wanted: [() for _ in wanted]
        return _core.Ledger(self._core, look_up, self._threads)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_ledger"}

    def _stated_runs(self) -> pa.Table:
        """Without our estimates, which would outlive their prices if they were stored."""
        import pyarrow as pa

        return pa.table(self._core.runs_table())

    def _events(self) -> _core.Table:
        # A call's program and path are the same under any taxonomy.
        return self._core.events_table(self._threads, resolve("coding")._classifier)
