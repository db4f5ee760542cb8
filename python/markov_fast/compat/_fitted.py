"""Everything that the pipeline works out for one variant."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from markov_fast.compat._counting import absorbing_chain, normalized, outcomes, pair_counts
from markov_fast.compat._sequences import Sequences
from markov_fast.compat._series import Floats
from markov_fast.compat._solving import fundamental_matrix


@dataclass(frozen=True)
class Fitted:
    states: list[Any]
    traces: Sequences
    verdicts: Floats
    """For each trace; NaN where there is none."""
    counts: Floats
    Q: Floats
    R: Floats
    N: Floats

    @classmethod
    def of(
        cls,
        traces: Sequences,
        items: pd.DataFrame,
        states: list[Any],
        variant: object,
        key: Hashable,
    ) -> Self:
        verdicts = outcomes(items, key, variant, traces.keys)
        counts = pair_counts(traces.positions(states), traces.lengths, len(states))
        Q, R = absorbing_chain(
            traces.within(states), verdicts[traces.count_in(states) > 0] > 0, states
        )
        return cls(states, traces, verdicts, counts, Q, R, fundamental_matrix(Q))

    @cached_property
    def P(self) -> Floats:
        return normalized(self.counts)

    @property
    def calls(self) -> int:
        return len(self.traces.steps)

    @property
    def expected_steps(self) -> float:
        return float(self.N[:1].sum())

    @property
    def amplification(self) -> dict[Any, float]:
        """The first state counts its own visit in N, even where no trace has it."""
        is_visited = self.Q.sum(axis=1) + self.R.sum(axis=1) > 0
        visits = np.where(is_visited, self.N[:1].ravel(), 0.0)
        return dict(zip(self.states, visits.tolist(), strict=True))

    def cluster_pct(self, clusters: Mapping[Any, Iterable[Any]]) -> dict[Any, float]:
        return {name: 100 * self._share(members) for name, members in clusters.items()}

    def thrash(self) -> list[dict[str, Any]]:
        from scipy.sparse.csgraph import connected_components

        found, component = connected_components(self.counts, connection="strong")
        scores = []
        for members in (np.flatnonzero(component == at) for at in range(found)):
            if self.counts[np.ix_(members, members)].any():
                states = [self.states[at] for at in members]
                passed = self.verdicts[self.traces.count_in(states) > 0] > 0
                scores.append((self._share(states) * float(np.mean(~passed)), members[0], states))
        scores.sort(key=lambda entry: (-entry[0], entry[1]))
        return [{"scc_states": states, "thrash_score": score} for score, _, states in scores]

    def _share(self, states: Iterable[Any]) -> float:
        return int(np.count_nonzero(self.traces.is_in(states))) / self.calls
