"""How a taxonomy divides an archive's calls."""

from collections import Counter
from dataclasses import dataclass

from markov_fast.analysis.loaded import Loaded, describe
from markov_fast.archive import Archive


@dataclass(frozen=True)
class Survey:
    input: Loaded
    steps: dict[str, int]
    """By state, the busiest first."""


def survey(archive: Archive, most_calls: int) -> Survey:
    entered: Counter[str] = Counter()
    for table in archive.counts().to_dict().values():
        for row in table.values():
            entered.update(row)
    states = sorted(archive.states, key=lambda state: -entered[state])
    return Survey(describe(archive, most_calls), {state: entered[state] for state in states})
