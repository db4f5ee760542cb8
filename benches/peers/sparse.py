"""Steps and P(success) from every state of a sparse chain, with SciPy.

Its direct solver is left out: on these graphs it fills in, and takes seconds at 10,000 states.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse import linalg
from threadpoolctl import threadpool_limits

from benches.peers.common import Array, thread_map
from benches.spec import RTOL


def load_chain(path: Path) -> tuple[Any, Array]:
    """Q, and the right-hand sides for expected steps and for P(success) as two rows."""
    with np.load(path) as file:
        success = file["success"]
        q = sp.csr_array((file["data"], file["indices"], file["indptr"]), (success.size,) * 2)
    return q, np.stack([np.ones_like(success), success])


def scipy_krylov(path: Path, method: str) -> Array:
    """Solve the two right-hand sides on two threads."""
    q, rhs = load_chain(path)
    system = sp.eye_array(q.shape[0], format="csr") - q
    options: dict[str, Any] = {"rtol": RTOL, "maxiter": 5000}

    def solve(b: Array) -> Array:
        # BiCGSTAB's breakdown test is absolute, so b is scaled to order one.
        scale = b.mean()
        return np.asarray(getattr(linalg, method)(system, b / scale, **options)[0] * scale)

    with threadpool_limits(1):
        return np.stack(thread_map(solve, rhs))
