"""The steps left and the chance of success from each state, with intervals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from markov_fast.analysis.intervals import Estimate, Floats
from markov_fast.analysis.plain_data import Undefined, to_dict
from markov_fast.analysis.significance import LEVEL
from markov_fast.archive import Archive
from markov_fast.archive.loading import LoadOptions, as_archive
from markov_fast.archive.sources import Source
from markov_fast.archive.view import View
from markov_fast.chain.bootstrap import resample
from markov_fast.chain.counts import choose_variant

# On real runs a percentile interval covers 73% with 3 tasks, 89% with 10 and 95% with 50.
FEWEST_TASKS = 10
_NO_VERDICT = Undefined("no run that goes on from this state has a verdict")
_FEW_TASKS = Undefined(f"fewer than {FEWEST_TASKS} tasks visit this state")
_NO_SPREAD = Undefined("every draw of the tasks gives the same figure, which says too little")


@dataclass(frozen=True)
class StateFigures:
    tasks: int
    """How many tasks have a run that visits the state."""
    steps_to_end: Estimate
    p_success: Estimate


@dataclass(frozen=True)
class StateIntervals:
    """Figures for each state that a variant visits, and for START. Made by `state_intervals`."""

    variant: str
    replicates: int
    states: Mapping[str, StateFigures]

    def to_dict(self) -> dict[str, Any]:
        return to_dict(self)


def state_intervals(
    source_or_archive: Source | Archive,
    *,
    variant: str | None = None,
    replicates: int = 10_000,
    seed: int = 0,
    **options: Unpack[LoadOptions],
) -> StateIntervals:
    """Each state's steps to the end and chance of success, with 95% percentile intervals.

    Tasks are drawn with replacement, each with all its runs, and every draw's chain is solved.
    Name the variant if there are several. Other options are those of `load`.
    """
    options.setdefault("details", False)
    archive = as_archive(source_or_archive, **options)
    variant = choose_variant(variant, archive.variants)
    view = View(archive).of_variant(variant)
    sample, codes = view.core.task_sample()
    drawn = resample(sample, replicates, seed, view.threads)
    (steps,), (success,) = sample.estimate()
    names = [*(archive.states[code] for code in codes), "START"]
    states = {
        name: StateFigures(
            tasks,
            _estimate(steps[at], drawn.steps_to_end[:, at], tasks),
            _estimate(success[at], drawn.p_success[:, at], tasks),
        )
        for at, (name, tasks) in enumerate(zip(names, sample.support, strict=True))
    }
    return StateIntervals(variant, int(replicates), states)


def _estimate(value: float, drawn: Floats, tasks: int) -> Estimate:
    if np.isnan(value):
        return Estimate.undefined(_NO_VERDICT)
    if tasks < FEWEST_TASKS:
        return Estimate(float(value), _FEW_TASKS, _FEW_TASKS)
    drawn = drawn[~np.isnan(drawn)]
    if not drawn.size or np.allclose(drawn, drawn[0], rtol=1e-12, atol=0):
        return Estimate(float(value), _NO_SPREAD, _NO_SPREAD)
    return Estimate(float(value), *np.quantile(drawn, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist())
