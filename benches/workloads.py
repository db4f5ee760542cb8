"""What is measured, against whom, and how many times faster we mean to be."""

from dataclasses import dataclass
from pathlib import Path

from benches import checks, compat
from benches.spec import REAL_RUNS
from benches.trials import FLOOR, OURS, Call, Check, Input, Trial, call


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    target: float | None
    ours: Trial
    # The one that is usually fastest comes first.
    peers: tuple[Trial, ...]
    floor: Trial


CONTIGUOUS = {
    "pyarrow+numba": call("peers.with_arrow:arrow_contiguous", numba=True),
    "pyarrow+numpy": call("peers.with_arrow:arrow_contiguous", numba=False),
    "polars": call("peers.with_polars:polars_shift", engine="streaming"),
    "polars-in-memory": call("peers.with_polars:polars_shift", engine="in-memory"),
    "duckdb": call("peers.with_duckdb:duckdb_count", partition=False, classify=False),
    "duckdb-window": call("peers.with_duckdb:duckdb_count", partition=True, classify=False),
    "pandas": call("peers.with_pandas:pandas_states", grouped=False),
}
POLARS_CLASSIFYING = {
    "polars": call("peers.with_polars:polars_cascade"),
    "polars-when": call("peers.with_polars:polars_when"),
}
CLASSIFYING = POLARS_CLASSIFYING | {
    "pyarrow": call("peers.with_arrow:arrow_classify"),
    "duckdb": call("peers.with_duckdb:duckdb_count", partition=False, classify=True),
    "pandas": call("peers.with_pandas:pandas_cascade"),
}
UNORDERED = {
    "pyarrow+numba": call("peers.with_arrow:arrow_scatter", numba=True),
    "pyarrow+numpy": call("peers.with_arrow:arrow_scatter", numba=False),
    "polars": call("peers.with_polars:polars_join_sort"),
    "polars-over": call("peers.with_polars:polars_over"),
    "duckdb": call("peers.with_duckdb:duckdb_count", partition=True, classify=False),
    "pandas": call("peers.with_pandas:pandas_states", grouped=True),
}
SORTING_FIRST = {"polars-over": UNORDERED["polars-over"]} | UNORDERED
SESSIONS = {
    "orjson": call("peers.sessions:orjson_sessions", by_role=True),
    "orjson-mmap": call("peers.sessions:orjson_sessions", by_role=False),
    "duckdb": call("peers.sessions:duckdb_sessions"),
    "polars": call("peers.sessions:polars_sessions", prefilter=True),
    "polars-ndjson": call("peers.sessions:polars_sessions", prefilter=False),
}
BOOTSTRAP = {
    "numba+blas": call("peers.bootstrap:bootstrap_blas", numba=True),
    "numpy+blas": call("peers.bootstrap:bootstrap_blas", numba=False),
    "numba": call("peers.bootstrap:bootstrap_gather"),
}
SPARSE = {
    f"scipy-{method}": call("peers.sparse:scipy_krylov", method=method)
    for method in ("bicgstab", "gcrotmk")
}


def events(file: str, millions: int, **options: object) -> Input:
    return Input(file, call("inputs.events:write_events", **options), millions * 10**6, least=2000)


def workload(
    name: str,
    title: str,
    target: float | None,
    ours: Trial,
    peers: dict[str, Call],
    check: Check | None = None,
) -> Workload:
    """The peers take our input and, unless their answer is meant to differ, our check."""
    given, needs, check = ours.input, ours.needs, check or ours.check
    others = tuple(Trial(peer, given, how, check, needs) for peer, how in peers.items())
    floor = Trial(FLOOR, given, call("floors:read"), needs=needs)
    return Workload(name, title, target, ours, others, floor)


def counting(given: Input) -> Trial:
    return Trial(OURS, given, call("ours:count"), checks.counts)


def by_rules(given: Input, needs: Path | None = None) -> Trial:
    return Trial(OURS, given, call("ours:count_by_rules"), checks.counts, needs)


def with_coding(name: str, title: str, target: float | None, rules: Trial) -> Workload:
    """We understand shell, while the peers still run their 25 rules."""
    how = call("ours:count", taxonomy="coding")
    ours = Trial(OURS, rules.input, how, checks.coding_counts, rules.needs)
    return workload(name, title, target, ours, CLASSIFYING, checks.counts)


def sparse(name: str, title: str, target: float, file: str, size: int, **shape: float) -> Workload:
    given = Input(file, call("inputs.chains:write_chain", **shape), size)
    ours = Trial(OURS, given, call("ours:solve"), checks.solution)
    return workload(f"W5b-{name}", f"Solve {title}", target, ours, SPARSE)


def stand_in(percent: float, target: float | None, compiled: bool = False) -> Workload:
    writer = call("compat:write_frames", distinct=percent / 100)
    given = Input(f"compat{percent:g}.arrow", writer, 10**6, least=2000)
    ours = Trial(OURS, given, call("compat:ours", compiled=compiled), compat.check)
    how = "Taxonomy" if compiled else "function"
    title = f"Stand-in, 1M calls, {percent:g}% distinct, {how}"
    peers = {"pandas-apply": call("compat:with_pandas")}
    return workload(f"compat-{percent:g}-{how.lower()}", title, target, ours, peers)


W1 = counting(events("w1.arrow", 20))
PARQUET = counting(events("w1.parquet", 20))
W2 = by_rules(events("w2.arrow", 5, raw=True))
TILED = by_rules(Input("tiled.arrow", call("inputs.real:write_tiled"), 5_000_000), REAL_RUNS)
INTERLEAVED = counting(events("w3i.arrow", 20, order="interleaved"))
SHUFFLED = counting(events("w3s.arrow", 20, order="shuffled"))
SESSION_FILES = Input("w4", call("inputs.sessions:write_sessions"), 500)
W4 = Trial(OURS, SESSION_FILES, call("ours:sessions"), checks.sessions)
W4_COUNT = Trial(f"{OURS}-count", SESSION_FILES, call("ours:count_sessions"), checks.session_pairs)
TASK_COUNTS = Input("w5a.npy", call("inputs.chains:write_bootstrap"), 5_000, least=2_000)
W5A = Trial(OURS, TASK_COUNTS, call("ours:bootstrap"), checks.bootstrap)
RAW_20M = events("raw20m.arrow", 20, raw=True)
ANALYZE = Trial(OURS, RAW_20M, call("ours:analyze"), checks.analysis)
STIFF = {"absorption": 1e-6}

WORKLOADS = [
    workload("W1-ipc", "Count 20M states, Arrow", 2, W1, CONTIGUOUS),
    workload("W1-parquet", "Count 20M states, Parquet", 3, PARQUET, CONTIGUOUS),
    workload("W2-rules", "Classify 5M calls, 25 rules", 12, W2, CLASSIFYING),
    with_coding("W2-coding", "Classify 5M calls, shell-aware", 6, W2),
    workload("tiled-rules", "Classify 5M real calls, 25 rules", None, TILED, CLASSIFYING),
    with_coding("tiled-coding", "Classify 5M real calls, shell-aware", None, TILED),
    workload("W3-interleaved", "Count 20M states, interleaved", 5, INTERLEAVED, UNORDERED),
    workload("W3-shuffled", "Count 20M states, shuffled", None, SHUFFLED, SORTING_FIRST),
    workload("W4-sessions", "Read 500 MB of sessions", 2.5, W4, SESSIONS),
    workload("W4-count", "Only count their calls", None, W4_COUNT, SESSIONS, checks.sessions),
    workload("W5a", "Bootstrap 10,000 chains", 1.5, W5A, BOOTSTRAP),
    sparse("10k", "10k states", 2, "c10k.npz", 10**4),
    sparse("100k", "100k states", 1.5, "c100k.npz", 10**5),
    sparse("1M", "1M states", 3.5, "c1m.npz", 10**6),
    sparse("stiff", "100k states, stiff", 1.5, "stiff100k.npz", 10**5, **STIFF),
    sparse("clustered", "100k states, clustered", 3, "sticky100k.npz", 10**5, sticky=True, **STIFF),
    workload(
        "analyze", "Analyse 20M calls in full", 2.5, ANALYZE, POLARS_CLASSIFYING, checks.counts
    ),
    stand_in(67, 4),
    stand_in(2.5, 20),
    stand_in(67, None, compiled=True),
    stand_in(2.5, None, compiled=True),
]
