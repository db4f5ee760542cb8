"""Turns transition counts into a chain."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from markov_fast.chain.chain import Chain
from markov_fast.chain.matrices import Csr
from markov_fast.chain.naming import StateName

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# With more states than this, the chain's Q is sparse.
MAX_DENSE_STATES = 2048


def chain_from_counts(
    states: Sequence[StateName],
    ends: Sequence[str],
    sources: NDArray[np.integer[Any]],
    targets: NDArray[np.integer[Any]],
    counts: NDArray[np.integer[Any]],
) -> Chain:
    """The unsmoothed chain of `counts[i]` transitions from `sources[i]` to `targets[i]`.

    No pair is repeated. The source after the last state is START, and the targets after the last
    state are the ends.
    """
    import numpy as np

    size = len(states)
    sources, targets = sources.astype(np.int64), targets.astype(np.int64)
    order = np.lexsort((targets, sources))
    order = order[counts[order] > 0]
    sources, targets, counts = sources[order], targets[order], counts[order]
    chances = counts / np.bincount(sources, counts, size + 1)[sources]

    def columns(first: int, width: int) -> Csr:
        kept = (sources < size) & (first <= targets) & (targets < first + width)
        offsets = np.searchsorted(sources[kept], np.arange(size + 1)).astype(np.uint32)
        return Csr(width, offsets, (targets[kept] - first).astype(np.uint32), chances[kept])

    q: Any = columns(0, size)
    begins = sources == size
    start = np.bincount(targets[begins], chances[begins], size + len(ends))
    return Chain(
        q.to_numpy("Q") if size <= MAX_DENSE_STATES else q,
        columns(size, len(ends)).to_numpy("R"),
        start=start[:size],
        start_ends=start[size:],
        states=states,
        ends=ends,
    )
