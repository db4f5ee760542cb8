"""The fundamental matrix of any Q that a script may hold."""

import numpy as np

from markov_fast.chain import Chain
from markov_fast.compat._series import Floats

# What rounding can leave of a row that sums to 1.
_ROUNDING = 1e-13


def fundamental_matrix(Q: Floats) -> Floats:
    if Q.ndim != 2 or Q.shape[0] != Q.shape[1]:
        raise np.linalg.LinAlgError(f"Q must be square, but has the shape {Q.shape}.")
    exits = 1 - Q.sum(axis=1, keepdims=True)
    if not (Q.size and (Q >= 0).all() and (exits > -_ROUNDING).all()):
        # Not a chain, as after a what-if edit of one cell: the core would refuse it.
        return np.asarray(np.linalg.inv(np.eye(len(Q)) - Q), np.float64)
    N = Chain(Q, np.where(exits < _ROUNDING, 0, exits)).fundamental
    if not np.isfinite(N).all():
        raise np.linalg.LinAlgError("Singular matrix: from some state of Q, no run ever ends.")
    return N.copy()
