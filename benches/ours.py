"""Each workload through markov_fast's public calls, from a path to the result."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

import markov_fast as mf
from benches.spec import FALLBACK, RULES, STATES, runs_path


def count(path: Path, taxonomy: Any = None, threads: int | None = None) -> dict[str, Any]:
    return mf.count(path, runs=runs_path(path), taxonomy=taxonomy, threads=threads).to_dict()


def count_by_rules(path: Path, threads: int | None = None) -> dict[str, Any]:
    """Compiling the rules is part of the work, as it is for the peers."""
    rules = [mf.Rule(state, tool=tool, input=pattern) for tool, pattern, state in RULES]
    return count(path, mf.Taxonomy(STATES, rules=rules, fallback=FALLBACK), threads)


def solve(path: Path) -> np.ndarray:
    with np.load(path) as file:
        success = file["success"]
        q = sp.csr_array((file["data"], file["indices"], file["indptr"]), (success.size,) * 2)
        chain = mf.Chain(q, np.column_stack([success, file["leak"] - success]))
    return np.stack([chain.steps_to_end, chain.absorption[:, 0]])
