"""Whether a run's first steps tell that it will fail."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from markov_fast.analysis.diagnosis.cohort import FEWEST_RUNS, Cohort
from markov_fast.analysis.intervals import Floats, Values, renumbered
from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.significance import ALPHA, t_quantile

_STEPS = (5, 10, 20)
# The best checkpoint gives the verdict, so the intervals must hold together.
_JOINT_LEVEL = 1 - ALPHA / len(_STEPS)
_FOLDS = 5
_MOST_A_SIDE = 1000
# How many observations the pooled row is worth.
_PRIOR = 10.0
_USEFUL_AUC = 0.75


@dataclass(frozen=True)
class Checkpoint:
    """Among the runs still going after `step`. Their length so far has an AUC of 0.5."""

    step: int
    runs: int
    auc: float
    low: float
    high: float
    final_length_auc: float
    """A baseline with hindsight."""


@dataclass(frozen=True)
class EarlyFacts:
    checkpoints: tuple[Checkpoint, ...]

    @property
    def best(self) -> Checkpoint:
        return max(self.checkpoints, key=lambda checkpoint: checkpoint.low)

    @property
    def strength(self) -> Literal["useful", "weak", "unseen"]:
        low = self.best.low
        return "useful" if low > _USEFUL_AUC else "weak" if low > 0.5 else "unseen"


def predict_early(cohort: Cohort) -> EarlyFacts | Undefined:
    if not cohort.judged.any():
        return Undefined("no run has a verdict")
    checkpoints = tuple(filter(None, (_checkpoint(cohort, at) for at in _STEPS)))
    if not checkpoints:
        return Undefined(
            f"it takes {FEWEST_RUNS} runs that pass and as many that fail, each of more than "
            f"{_STEPS[0]} steps"
        )
    return EarlyFacts(checkpoints)


def _checkpoint(cohort: Cohort, step: int) -> Checkpoint | None:
    is_live = cohort.judged & (cohort.steps > step)
    passes, failures = (
        cohort.sample(np.flatnonzero(is_live & side), _MOST_A_SIDE)
        for side in (cohort.passed, ~cohort.passed)
    )
    rows = np.concatenate([passes, failures])
    failed = np.arange(rows.size) >= passes.size
    units, count = renumbered(cohort.resampler.units[rows])
    if min(passes.size, failures.size) < FEWEST_RUNS or count < _FOLDS:
        return None
    codes, starts, _, _ = cohort.view.narrowed(rows).state_codes()
    prefixes = np.array(cohort.groups.of_state)[codes[starts[:, None] + np.arange(step)]]
    scores = _held_out_scores(prefixes, len(cohort.groups.names) + 1, failed, units % _FOLDS)

    auc, influence = _auc(scores, failed)
    # Each run also helps to score the other folds, which doubles the variance of a weak AUC.
    error = math.sqrt(2 * float((np.bincount(units, influence) ** 2).sum()) * count / (count - 1))
    reach = t_quantile(_JOINT_LEVEL, count - 1) * max(error, 1 / min(passes.size, failures.size))
    hindsight = _auc(cohort.steps[rows], failed)[0]
    return Checkpoint(step, rows.size, auc, max(auc - reach, 0.0), min(auc + reach, 1.0), hindsight)


def _held_out_scores(prefixes: Values, side: int, failed: Values, folds: Values) -> Floats:
    """Each prefix's log-likelihood ratio, under chains fitted to the other folds' prefixes."""
    sources = np.column_stack([np.full(len(prefixes), side - 1), prefixes[:, :-1]])
    cells = sources * side + prefixes
    tables = (2 * folds + failed)[:, None] * side**2 + cells
    counts = np.bincount(tables.ravel(), minlength=_FOLDS * 2 * side**2)
    counts = counts.reshape(_FOLDS, 2, side, side)
    counts = counts.sum(axis=0) - counts
    pooled = counts.sum(axis=1, keepdims=True) + 0.5
    pooled /= pooled.sum(axis=3, keepdims=True)
    chances = (counts + _PRIOR * pooled) / (counts.sum(axis=3, keepdims=True) + _PRIOR)
    ratios = np.log(chances[:, 1] / chances[:, 0]).reshape(_FOLDS, -1)
    scores: Floats = ratios[folds[:, None], cells].sum(axis=1)
    return scores


def _auc(scores: Values, failed: Values) -> tuple[float, Floats]:
    """The chance that a failure outscores a success, and each run's influence on it (DeLong)."""

    def beaten(own: Values, others: Values) -> Floats:
        others = np.sort(others)
        below, up_to = others.searchsorted(own), others.searchsorted(own, "right")
        return (below + up_to) / (2 * others.size)

    wins = beaten(scores[failed], scores[~failed])
    losses = 1 - beaten(scores[~failed], scores[failed])
    auc, influence = float(wins.mean()), np.empty(scores.size)
    influence[failed], influence[~failed] = (wins - auc) / wins.size, (losses - auc) / losses.size
    return auc, influence
