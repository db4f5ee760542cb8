"""Traces to matrices, counted by the core."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from markov_fast.archive import count, load
from markov_fast.archive.view import View
from markov_fast.compat._sequences import Sequences
from markov_fast.compat._series import Flags, Floats, Integers, column, verdicts

ENDS = ["SUCCESS", "FAILURE"]


def pair_counts(positions: Integers, lengths: Integers, size: int) -> Floats:
    """Consecutive pairs within each trace. Position `size` stands for any label outside."""
    return _counts(positions, lengths, size, None)[:, :size].copy()


def triple_counts(positions: Integers, lengths: Integers, size: int) -> dict[Any, Counter[int]]:
    """The successors of each (previous, current) pair, leaving out any label outside."""
    if not len(positions):
        return {}
    archive = load(_events(positions, lengths, size), details=False)
    coded, cells = View(archive).context_counts(2)
    position = [int(state) for state in archive.states]
    contexts = [tuple(position[code] for code in context) for context in coded]
    successors: dict[Any, Counter[int]] = {}
    for source, target, n in zip(*(part.tolist() for part in cells), strict=True):
        if max(source, target) < len(contexts) and len(contexts[source]) == 2:
            context, following = contexts[source], contexts[target][-1]
            if size not in (*context, following):
                successors.setdefault(context, Counter())[following] += n
    return dict(sorted(successors.items()))


def absorbing_chain(
    traces: Sequences, passed: Flags, states: Sequence[Any]
) -> tuple[Floats, Floats]:
    """Q and R, for traces that lie within `states`."""
    size = len(states)
    rows = normalized(_counts(traces.positions(states), traces.lengths, size, passed))
    return rows[:, :size].copy(), rows[:, size:].copy()


def normalized(counts: Floats) -> Floats:
    totals = counts.sum(axis=-1, keepdims=True)
    shares: Floats = np.divide(counts, totals, out=np.zeros_like(counts), where=totals != 0)
    return shares


def outcomes(items: pd.DataFrame, key: Hashable, variant: object, keys: Any) -> Floats:
    """For each key, the verdict in the variant's last item row that has it, or else NaN."""
    what = "the frame of items"
    rows = np.flatnonzero(column(items, "variant", what).isin([variant]).to_numpy())
    names = column(items, key, what).iloc[rows].to_numpy(dtype=object)
    known = pd.Series(verdicts(items.iloc[rows]), pd.Index(names, dtype=object))
    last = known[~known.index.duplicated(keep="last")]
    found: Floats = last.reindex(pd.Index(keys, dtype=object)).to_numpy(np.float64)
    return found


def _events(positions: Integers, lengths: Integers, size: int) -> pa.Table:
    """States go by number, since a script's labels need not be text and may be reserved words."""
    names = pa.array([str(position) for position in range(size + 1)])
    state = pa.DictionaryArray.from_arrays(pa.array(positions), names, safe=False)
    run = np.arange(len(lengths), dtype=np.int64).repeat(lengths)
    return pa.table({"run_id": run, "state": state})


def _counts(positions: Integers, lengths: Integers, size: int, passed: Flags | None) -> Floats:
    """A row for each state, and a column for each state and then each of `ENDS`."""
    matrix = np.zeros((size, size + len(ENDS)))
    if not len(positions):
        return matrix
    runs = None
    if passed is not None:
        runs = pa.table({"run_id": np.arange(len(lengths), dtype=np.int64), "passed": passed})
    (table,) = count(_events(positions, lengths, size), runs=runs).to_dict().values()
    place = {name: at for at, name in enumerate([*map(str, range(size)), *ENDS])}
    for source in table.keys() & place.keys():
        for target in table[source].keys() & place.keys():
            matrix[place[source], place[target]] = table[source][target]
    return matrix
