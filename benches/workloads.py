"""What is measured, against whom, and how many times faster we mean to be."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benches import checks
from benches.contender import Call
from benches.inputs import real

OURS, FLOOR = "markov_fast", "floor"
Check = Callable[[Path, Any], None]


@dataclass(frozen=True)
class Input:
    file: str
    # Called with the path and the size: events, megabytes, runs or states.
    writer: Call
    size: int
    made_from: Path | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    input: Input
    target: float | None
    ours: Call | None
    peers: dict[str, Call]
    check: Check
    # Where our answer is meant to differ from the peers'.
    our_check: Check | None = None
    floor: Call = field(default_factory=lambda: Call("floors:read"))

    def calls(self) -> dict[str, Call]:
        return ({OURS: self.ours} if self.ours else {}) | self.peers | {FLOOR: self.floor}


CONTIGUOUS = {
    "pyarrow+numba": Call("peers.with_arrow:arrow_contiguous", numba=True),
    "pyarrow+numpy": Call("peers.with_arrow:arrow_contiguous", numba=False),
    "polars": Call("peers.with_polars:polars_shift", engine="streaming"),
    "polars-in-memory": Call("peers.with_polars:polars_shift", engine="in-memory"),
    "duckdb": Call("peers.with_duckdb:duckdb_count", partition=False, classify=False),
    "duckdb-window": Call("peers.with_duckdb:duckdb_count", partition=True, classify=False),
    "pandas": Call("peers.with_pandas:pandas_states", grouped=False),
}
CLASSIFYING = {
    "polars": Call("peers.with_polars:polars_cascade"),
    "polars-when": Call("peers.with_polars:polars_when"),
    "pyarrow": Call("peers.with_arrow:arrow_classify"),
    "duckdb": Call("peers.with_duckdb:duckdb_count", partition=False, classify=True),
    "pandas": Call("peers.with_pandas:pandas_cascade"),
}
UNORDERED = {
    "pyarrow+numba": Call("peers.with_arrow:arrow_scatter", numba=True),
    "pyarrow+numpy": Call("peers.with_arrow:arrow_scatter", numba=False),
    "polars": Call("peers.with_polars:polars_join_sort"),
    "polars-over": Call("peers.with_polars:polars_over"),
    "duckdb": Call("peers.with_duckdb:duckdb_count", partition=True, classify=False),
    "pandas": Call("peers.with_pandas:pandas_states", grouped=True),
}
SESSIONS = {
    "orjson": Call("peers.sessions:orjson_sessions", prefilter="marker"),
    "orjson-head": Call("peers.sessions:orjson_sessions", prefilter="head"),
    "duckdb": Call("peers.sessions:duckdb_sessions"),
    "polars": Call("peers.sessions:polars_sessions", prefilter=True),
    "polars-ndjson": Call("peers.sessions:polars_sessions", prefilter=False),
}
BOOTSTRAP = {
    "numba+blas": Call("peers.bootstrap:bootstrap_blas", numba=True),
    "numpy+blas": Call("peers.bootstrap:bootstrap_blas", numba=False),
    "numba": Call("peers.bootstrap:bootstrap_gather"),
}
SPARSE = {
    f"scipy-{method}": Call("peers.sparse:scipy_krylov", method=method)
    for method in ("bicgstab", "gcrotmk")
}


def ready_states(name: str, file: str, target: float, order: str = "contiguous") -> Workload:
    given = Input(file, Call("inputs.events:write_events", order=order), 20_000_000)
    peers = CONTIGUOUS if order == "contiguous" else UNORDERED
    return Workload(name, given, target, Call("ours:count"), peers, checks.counts)


def raw_calls(name: str, given: Input, targets: tuple[float | None, ...]) -> list[Workload]:
    """With the peers' 25 rules; then with `coding`, against the same peers and their rules."""
    rules = Workload(
        f"{name}-rules", given, targets[0], Call("ours:count_by_rules"), CLASSIFYING, checks.counts
    )
    coding = replace(
        rules,
        name=f"{name}-coding",
        target=targets[1],
        ours=Call("ours:count", taxonomy="coding"),
        our_check=checks.coding_counts,
    )
    return [rules, coding]


def sparse(name: str, file: str, states: int, target: float, **shape: float) -> Workload:
    given = Input(file, Call("inputs.chains:write_chain", **shape), states)
    floor = Call("floors:load_arrays")
    return Workload(name, given, target, Call("ours:solve"), SPARSE, checks.solution, floor=floor)


W2 = Input("w2.arrow", Call("inputs.events:write_events", raw=True), 5_000_000)
TILED = Input("tiled.arrow", Call("inputs.real:write_tiled"), 5_000_000, made_from=real.SOURCE)
W4 = Input("w4", Call("inputs.sessions:write_sessions"), 500)
W5A = Input("w5a.npy", Call("inputs.chains:write_bootstrap"), 5_000)

WORKLOADS = [
    ready_states("W1-ipc", "w1.arrow", 1.5),
    ready_states("W1-parquet", "w1.parquet", 2),
    *raw_calls("W2", W2, (8, 3)),
    *raw_calls("tiled", TILED, (None, None)),
    ready_states("W3-interleaved", "w3i.arrow", 4, "interleaved"),
    ready_states("W3-shuffled", "w3s.arrow", 8, "shuffled"),
    Workload("W4", W4, 2.5, None, SESSIONS, checks.sessions),
    Workload("W5a", W5A, 1.5, None, BOOTSTRAP, checks.bootstrap),
    sparse("W5b-10k", "c10k.npz", 10_000, 2),
    sparse("W5b-100k", "c100k.npz", 100_000, 1.5),
    sparse("W5b-1M", "c1m.npz", 1_000_000, 2),
    sparse("W5b-stiff", "stiff100k.npz", 100_000, 1.5, absorption=1e-6),
    sparse("W5b-clustered", "sticky100k.npz", 100_000, 3, absorption=1e-6, sticky=True),
]
