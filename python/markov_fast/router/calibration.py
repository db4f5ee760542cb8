"""Choosing the threshold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from markov_fast.analysis.plain_data import to_dict
from markov_fast.errors import InputError
from markov_fast.router import coercion
from markov_fast.router.trial import Point, Trial


@dataclass(frozen=True)
class Calibration(Point):
    """The threshold that was set, and how routing went at it on the requests given."""

    requests: int
    folds: int | None
    """None where the router was scored as it is."""

    def to_dict(self) -> dict[str, Any]:
        return to_dict(self)


def chooser(accuracy: float | None, coverage: float | None) -> Callable[[Trial], float]:
    """What picks the threshold for one of these targets."""
    if (accuracy is None) == (coverage is None):
        raise InputError("give either target_accuracy or coverage.")
    if accuracy is None:
        return partial(_for_coverage, coverage=coercion.share(coverage, "coverage"))
    return partial(_for_accuracy, target=coercion.share(accuracy, "target_accuracy"))


def calibrate(trial: Trial, choose: Callable[[Trial], float]) -> Calibration:
    if not (trial.scores >= 0).any():
        raise InputError("no threshold routes any of these requests: they all lack support.")
    point = trial.at(choose(trial))
    return Calibration(**vars(point), requests=trial.rows.num_rows, folds=trial.folds)


def _for_coverage(trial: Trial, coverage: float) -> float:
    threshold = trial.threshold_for(coverage)
    if threshold is None:
        raise InputError(
            f"no threshold routes {coverage:.1%} of these requests. The most is "
            f"{trial.at(0).coverage:.1%}: the rest fall back at any score, as for low support."
        )
    return threshold


def _for_accuracy(trial: Trial, target: float) -> float:
    order = np.argsort(-trial.scores)[: (trial.scores >= 0).sum()]
    scores = trial.scores[order]
    accuracy = trial.right[order].cumsum() / np.arange(1, len(order) + 1)
    # A threshold takes all requests of one score, or none.
    is_cut = np.append(scores[1:] < scores[:-1], True)
    reached = is_cut & (accuracy >= target)
    if not reached.any():
        raise InputError(
            f"no threshold reaches an accuracy of {target:.1%} on these requests. The best is "
            f"{accuracy[is_cut].max():.1%}."
        )
    return float(scores[reached].min())
