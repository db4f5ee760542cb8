"""How a chain's figures vary when its tasks are drawn again."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

from markov_fast import _core
from markov_fast.chain.matrices import Floats, as_floats, check_dense_size, read_only
from markov_fast.chain.naming import ENDS
from markov_fast.errors import ChainError, InputError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Replicates:
    """Arrays with a row for each replicate, and a column for each state and then START.

    A state that none of a replicate's tasks visits has NaN there.
    """

    steps_to_end: Floats
    p_success: Floats


def bootstrap_chain(
    counts: ArrayLike, *, replicates: int = 10_000, seed: int = 0, threads: int | None = None
) -> Replicates:
    """Draw tasks with replacement, fit a chain to each draw, and solve it for every state.

    Args:
        counts: One table of transition counts a task, of shape (tasks, states + 1, states + ends).
            The last row is START. The last columns are SUCCESS, FAILURE, LIMIT and UNKNOWN, or the
            first few of those.
        replicates: How many draws to make.
        seed: The same seed gives the same replicates, on any number of threads.
        threads: The default is every core.
    """
    import numpy as np

    tables = as_floats(counts, "counts")
    if tables.ndim != 3 or 0 in tables.shape or not 0 <= np.diff(tables.shape)[1] < len(ENDS):
        raise ChainError(
            f"counts has shape {tables.shape}. Give (tasks, states + 1, states + ends), with at "
            f"least one task, START as the last row, and 1 to {len(ENDS)} ends."
        )
    # The core refuses a count that overflows, and names its place.
    with np.errstate(over="ignore"):
        sample = _core.TaskSample(tables.astype(np.float32))
    return resample(sample, replicates, seed, threads)


def resample(
    sample: _core.TaskSample, replicates: int, seed: int, threads: int | None
) -> Replicates:
    _check_whole("replicates", replicates, 1, 32)
    _check_whole("seed", seed, 0, 64)
    if threads is not None:
        _check_whole("threads", threads, 1, 16)
    check_dense_size("the result", replicates, len(sample.support), "Ask for fewer replicates.")
    return Replicates(*map(read_only, sample.resample(replicates, seed, threads)))


def _check_whole(option: str, value: object, least: int, bits: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) < 2**bits:
        raise InputError(
            f"{option} must be a whole number from {least} to 2**{bits} − 1, not {value!r}."
        )
