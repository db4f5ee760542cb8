"""How well a router does on labelled requests, and where it goes wrong."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from markov_fast.analysis.plain_data import to_dict
from markov_fast.router.scorecard import Confusion, Context, Group, Scorecard, SparseCell
from markov_fast.router.trial import Mask, Trial

_COVERAGES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_SCORE_BINS = 10


@dataclass(frozen=True, repr=False)
class Evaluation(Scorecard):
    """Made by `Router.evaluate`. Intervals are 95%, with the conversation as the unit."""

    _rows: pa.Table = field(compare=False)

    def rows(self) -> pa.Table:
        """A row for each request, with the router's answers."""
        return self._rows

    def to_dict(self) -> dict[str, Any]:
        return to_dict(self)

    def __str__(self) -> str:
        from markov_fast.report.terminal.console import as_text
        from markov_fast.router.printing import evaluation_view

        return as_text(evaluation_view(self))

    def __repr__(self) -> str:
        return f"<Evaluation of {self.requests:,} requests: accuracy {self.accuracy.value:.1%}>"


def evaluate(trial: Trial) -> Evaluation:
    inside, rows = trial.in_scope, trial.rows
    thresholds = {trial.threshold_for(coverage) for coverage in _COVERAGES} | {0.0}
    is_sparse = inside & (trial.column("cell_support") < trial.min_support)
    cell = ["previous_destination"] if trial.by == "text" else ["category", "previous_destination"]
    return Evaluation(
        by=trial.by,
        folds=trial.folds,
        truth=trial.truth,
        requests=rows.num_rows,
        conversations=trial.resampler.tasks,
        out_of_scope=int((~inside).sum()),
        accuracy=trial.resampler.share(trial.right, inside),
        calibration_error=_calibration_error(trial),
        routing=trial.at(trial.threshold),
        curve=tuple(trial.at(it) for it in sorted(t for t in thresholds if t is not None)),
        context=_context(trial) if _has(trial, "previous_destination") else None,
        by_destination=_groups(trial, "destination"),
        by_category=_groups(trial, "category"),
        by_previous=_groups(trial, "previous_destination"),
        confusions=tuple(
            Confusion(row["destination"], row["first_ranked"], row["requests"])
            for row in _tallies(trial, ["destination", "first_ranked"], inside & ~trial.right)
        ),
        sparse_cells=tuple(
            SparseCell(
                row.get("category"),
                row["previous_destination"],
                row["support"],
                row["requests"],
                row["errors"],
            )
            for row in _tallies(trial, cell, is_sparse)
        ),
        _rows=rows,
    )


def _has(trial: Trial, column: str) -> bool:
    return bool(trial.rows[column].null_count < trial.rows.num_rows)


def _calibration_error(trial: Trial) -> float:
    scores = trial.column("score")[trial.in_scope]
    bins = np.minimum(scores * _SCORE_BINS, _SCORE_BINS - 1).astype(np.intp)
    gaps = np.bincount(bins, scores - trial.right[trial.in_scope])
    return float(np.abs(gaps).sum() / len(scores))


def _context(trial: Trial) -> Context:
    inside, right = trial.in_scope, trial.right
    without = trial.names_destination("without_previous")
    follows = trial.rows["previous_destination"].is_valid().to_numpy()
    switches = inside & follows & ~trial.names_destination("previous_destination")
    gains = np.where(inside, right.astype(np.float64) - without, np.nan)
    return Context(
        without_previous=trial.resampler.share(without, inside),
        gain=trial.resampler.mean(gains).within(-1, 1),
        switches=int(switches.sum()),
        on_switches=trial.share(right, switches, "no turn switches destination"),
        fed_own_answers=trial.resampler.share(trial.names_destination("after_own_answer"), inside),
    )


def _tallies(trial: Trial, keys: list[str], among: Mask) -> list[dict[str, Any]]:
    """For each value of the keys: requests, errors and least support. Most errors first."""
    rows = trial.rows.select([*keys, "cell_support"]).append_column("wrong", pa.array(~trial.right))
    sums = [("wrong", "count"), ("wrong", "sum"), ("cell_support", "min")]
    names = {"wrong_count": "requests", "wrong_sum": "errors", "cell_support_min": "support"}
    grouped = rows.filter(among).group_by(keys, use_threads=False).aggregate(sums)
    grouped = grouped.rename_columns([names.get(name, name) for name in grouped.column_names])
    order = [("errors", "descending"), ("requests", "descending")]
    tallies: list[dict[str, Any]] = grouped.sort_by(
        order + [(key, "ascending") for key in keys]
    ).to_pylist()
    return tallies


def _groups(trial: Trial, column: str) -> tuple[Group, ...]:
    tallies = _tallies(trial, [column], trial.in_scope) if _has(trial, column) else []
    return tuple(Group(row[column], row["requests"], row["errors"]) for row in tallies)
