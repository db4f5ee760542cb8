"""All the episodes behind a finding."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.evidence import shown_waste
from markov_fast.analysis.diagnosis.rules import LOOPS, SIGNALS
from markov_fast.analysis.intervals import Resampler, Values
from markov_fast.archive.view import View


class Episodes(NamedTuple):
    """Steps count from 1, and both ends are included."""

    rows: Values
    """In the archive's runs."""
    first_step: Values
    last_step: Values


Behind: TypeAlias = Callable[..., Episodes]
"""Takes the view of the whole archive, and perhaps the `most` to give."""


@dataclass(frozen=True, eq=False)
class Listed:
    """Episodes that were found along with their finding."""

    episodes: Episodes

    def __call__(self, _: View, most: int | None = None) -> Episodes:
        return Episodes(*(column[:most] for column in self.episodes))


@dataclass(frozen=True)
class OfRule:
    """Episodes that are looked for again when they are asked for, since few ever are."""

    variant: str
    name: str
    threshold: float
    knowledge: tuple[str, ...]

    def __call__(self, whole: View, most: int | None = None) -> Episodes:
        view = whole.of_variant(self.variant)
        tasks = Resampler(view.runs.task, keys=lambda: view.keys, threads=view.threads)
        counts = view.counts().to_dict()[self.variant]
        cohort = Cohort(view, counts, tasks, list(self.knowledge))
        if waste := shown_waste(cohort, self.name):
            steps, locate, _ = waste
            places = [(run, *locate(run)[:2]) for run in np.flatnonzero(steps)[:most].tolist()]
        elif self.name in LOOPS:
            places = self._of_loops(cohort, most)
        else:
            places = self._of_signal(cohort, most)
        runs, first, last = np.array(places[:most], np.int64).reshape(-1, 3).T
        return Episodes(view.rows[runs], first + 1, last + 1)

    def _of_loops(self, cohort: Cohort, most: int | None) -> list[tuple[int, int, int]]:
        return [
            (run, first, last)
            for run in np.flatnonzero(cohort.columns[f"{self.name}_loops"])[:most].tolist()
            for kind, first, last, *_ in cohort.view.core.episodes(run)
            if kind == self.name
        ]

    def _of_signal(self, cohort: Cohort, most: int | None) -> list[tuple[int, int, int]]:
        found = SIGNALS[self.name].measure(cohort, self.threshold)
        assert not isinstance(found, Need)
        runs = np.flatnonzero(found.affected)[:most].tolist()
        return [(run, *found.locate(run)[:2]) for run in runs]
