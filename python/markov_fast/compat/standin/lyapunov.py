"""Expected steps to absorption, read as a Lyapunov function."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markov_fast.compat._series import Floats
from markov_fast.compat._solving import fundamental_matrix


def lyapunov_values(N: ArrayLike) -> Floats:
    """V: the expected steps from each state, which are the row sums of N."""
    values: Floats = np.asarray(N, np.float64).sum(axis=1)
    return values


def lyapunov_table(
    Q: ArrayLike, R: ArrayLike, states: Iterable[Any], cost_per_step: float | None = None
) -> pd.DataFrame:
    """A row for each state. `visits` start from the first; `cost_to_go` needs `cost_per_step`."""
    states, moves = list(states), np.asarray(Q, np.float64)
    N = fundamental_matrix(moves)
    V, self_loop = lyapunov_values(N), moves.diagonal()
    columns = {
        "state": states,
        "V": V,
        "visits": N[:1].ravel(),
        "b_success": N @ np.asarray(R, np.float64)[:, 0],
        "self_loop": self_loop,
        "dwell": 1 / (1 - self_loop),
        "cost_to_go": V * (np.nan if cost_per_step is None else cost_per_step),
    }
    return pd.DataFrame(columns, index=states)


def drift_check(Q: ArrayLike, V: ArrayLike) -> Floats:
    """Q·V − V: the expected change of V in one step, which is −1 from every state."""
    values = np.asarray(V, np.float64)
    return np.asarray(Q, np.float64) @ values - values
