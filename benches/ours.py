"""Each workload through markov_fast's public calls, from a path to the result."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

import markov_fast as mf
from benches.spec import (
    FALLBACK,
    INPUT_KEYS,
    RESAMPLES,
    RULES,
    STATES,
    TOOLS,
    runs_path,
    session_result,
)


def location() -> Path:
    return Path(mf.__file__).parent


def count(path: Path, taxonomy: Any = None, threads: int | None = None) -> dict[str, Any]:
    return mf.count(path, runs=runs_path(path), taxonomy=taxonomy, threads=threads).to_dict()


def count_by_rules(path: Path, threads: int | None = None) -> dict[str, Any]:
    """Compiling the rules is part of the work, as it is for the peers."""
    rules = [mf.Rule(state, tool=tool, input=pattern) for tool, pattern, state in RULES]
    return count(path, mf.Taxonomy(STATES, rules=rules, fallback=FALLBACK), threads)


def analyze(path: Path) -> dict[str, Any]:
    return mf.analyze(path, runs=runs_path(path), taxonomy="coding").to_dict()


def load_compactly(path: Path) -> int:
    """The steps that the archive holds."""
    archive = mf.load(path, runs=runs_path(path), taxonomy="coding", details=False)
    rows = [row for rows in archive.counts().to_dict().values() for row in rows.items()]
    return sum(sum(row.values()) for source, row in rows if source != "START")


def load_in_full(path: Path) -> int:
    """Unlike counting, this reads the times and the costs too."""
    archive = mf.load(path, runs=runs_path(path), taxonomy="tools")
    return pc.sum(archive.runs()["steps"]).as_py()


def tool_pairs(counts: mf.Counts) -> list[tuple[str | None, str, int]]:
    return [
        (None if source == "START" else source, target, n)
        for rows in counts.to_dict().values()
        for source, row in rows.items()
        for target, n in row.items()
        if target in TOOLS
    ]


def count_sessions(folder: Path) -> np.ndarray:
    return session_result(tool_pairs(mf.count(folder, taxonomy="tools")), (), 0)


def sessions(folder: Path, threads: int | None = None) -> np.ndarray:
    archive = mf.load(folder, taxonomy="tools", threads=threads)
    pairs = tool_pairs(archive.counts())
    events = archive.events()
    failed = events["tool_name"].filter(events["is_error"]).value_counts().to_pylist()
    is_plain = pc.is_in(events["tool_name"], pa.array(list(INPUT_KEYS)))
    size = pc.sum(pc.binary_length(events["tool_input"]).filter(is_plain)).as_py()
    return session_result(pairs, ((tool["values"], tool["counts"]) for tool in failed), size)


def load_sessions(folder: Path) -> str:
    return repr(mf.load(folder))


def cost(folder: Path) -> dict[str, Any]:
    return mf.cost(folder).to_dict()


def bootstrap(path: Path) -> np.ndarray:
    replicates = mf.bootstrap_chain(np.load(path), replicates=RESAMPLES)
    return np.stack([replicates.steps_to_end, replicates.p_success], -1)


def solve(path: Path) -> np.ndarray:
    with np.load(path) as file:
        success = file["success"]
        q = sp.csr_array((file["data"], file["indices"], file["indptr"]), (success.size,) * 2)
        chain = mf.Chain(q, np.column_stack([success, file["leak"] - success]))
    return np.stack([chain.steps_to_end, chain.absorption[:, 0]])
