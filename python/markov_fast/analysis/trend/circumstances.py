"""Who and what made the runs: whether that shifted at a date, and may explain a change there."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from markov_fast._sanitize import masked, shortened
from markov_fast.analysis.trend.calendar import Floats
from markov_fast.archive.view import View

Verdict: TypeAlias = Literal["holds", "explained", "inseparable"]
Codes: TypeAlias = NDArray[np.integer[Any]]

_COLUMNS = ("model", "agent", "agent_version", "user", "project")
_HOME = re.compile(r"(?:^|^[A-Za-z]:|^/mnt/\w)[/\\](?:Users|home)[/\\]([^/\\]+)")
# A shift is a caveat and no finding, so the bar is lower than that for a change.
_LEAST_SHIFT, _LEAST_Z = 0.15, 2.5
_LONGEST_VALUE = 200


@dataclass(frozen=True)
class Shift:
    """One value of a column, and its share of the runs on each side."""

    column: str
    value: str
    before: float
    after: float


@dataclass(frozen=True)
class _Labels:
    names: list[str | None]
    of_run: Codes


class Circumstances:
    """Runs are positions in the view."""

    def __init__(self, view: View) -> None:
        self._view = view

    @cached_property
    def columns(self) -> dict[str, _Labels]:
        """Those that some run has."""
        from markov_fast.archive.run_labels import runs_with

        view, found = self._view, {}
        table = runs_with(view.archive, _COLUMNS)
        for name in _COLUMNS:
            if name in table.column_names and (labels := _labels(table[name], view.rows)):
                found[name] = labels
        if "user" not in found and "project" in found and (users := _users(found["project"])):
            found["user"] = users
        found = {name: found[name] for name in _COLUMNS if name in found}
        if len(view.archive.variants) > 1:
            found["variant"] = _Labels([*view.archive.variants], view.runs.variant)
        if 0 < view.runs.cost_is_estimate.sum() < np.isfinite(view.runs.cost_usd).sum():
            found["cost_basis"] = _Labels(["recorded", "estimated"], view.runs.cost_is_estimate + 0)
        return found

    def shifts(self, start: int, cut: int, end: int) -> tuple[Shift, ...]:
        """For each column, the value whose share rose most beyond noise, or else fell most."""
        return tuple(self._shifts(start, cut, end))

    def _shifts(self, start: int, cut: int, end: int) -> Iterator[Shift]:
        sizes, seen = (cut - start, end - cut), set()
        for column, labels in self.columns.items():
            before, after = (
                np.bincount(labels.of_run[side], minlength=len(labels.names)) / size
                for side, size in zip((slice(start, cut), slice(cut, end)), sizes, strict=True)
            )
            pooled, gap = (before * sizes[0] + after * sizes[1]) / sum(sizes), after - before
            noise = np.sqrt((pooled * (1 - pooled)).clip(0) * (1 / sizes[0] + 1 / sizes[1]))
            is_clear = np.abs(gap) >= np.maximum(_LEAST_SHIFT, _LEAST_Z * noise)
            clear = [at for at in np.flatnonzero(is_clear).tolist() if labels.names[at] is not None]
            if not clear:
                continue
            at = max(clear, key=lambda at: (gap[at] > 0, abs(gap[at]), labels.names[at]))
            shares = float(before[at]), float(after[at])
            # A variant is often named after its model, and would say the same again.
            if column != "variant" or shares not in seen:
                value = shortened(masked(labels.names[at] or ""), _LONGEST_VALUE)
                yield Shift(column, value, *shares)
            seen.add(shares)

    def verdict(self, column: str, runs: Codes, values: Floats, cut: int) -> Verdict:
        """Whether `values` differ across the cut also among runs that are alike in the column."""
        is_known = np.isfinite(values)
        runs, values = runs[is_known], values[is_known]
        is_after = runs >= cut
        if is_after.all() or not is_after.any():
            return "inseparable"
        whole = values[is_after].mean() - values[~is_after].mean()
        _, strata = np.unique(self.columns[column].of_run[runs], return_inverse=True)
        cells, size = 2 * strata + is_after, 2 * (strata.max() + 1)
        counts = np.bincount(cells, minlength=size).reshape(-1, 2)
        means = np.bincount(cells, values, size).reshape(-1, 2) / counts.clip(1)
        weights = counts.prod(axis=1) / counts.sum(axis=1)
        # Less is as little as four runs on each side.
        if weights.sum() <= 2 or not whole:
            return "inseparable"
        kept = weights @ (means[:, 1] - means[:, 0]) / weights.sum() / whole
        spare = max(1, len(values) - np.count_nonzero(counts))
        variance = ((values - means.ravel()[cells]) ** 2).sum() / spare
        margin = 2 * math.sqrt(variance / weights.sum()) / abs(whole)
        if kept >= 0.5:
            return "holds" if kept > margin else "inseparable"
        return "explained" if kept + margin < 1 else "inseparable"


def _labels(column: Any, rows: Codes) -> _Labels | None:
    import pyarrow as pa

    if column.null_count == len(column):
        return None
    try:
        coded = column.cast(pa.large_string()).combine_chunks().dictionary_encode("encode")
    except pa.ArrowException:
        # A user's column of this name holds something other than names.
        return None
    return _Labels(coded.dictionary.to_pylist(), coded.indices.to_numpy()[rows])


def _users(projects: _Labels) -> _Labels | None:
    """Whose home folder each project lies in."""
    homes = [found[1] if (found := _HOME.match(name or "")) else None for name in projects.names]
    codes = {name: code for code, name in enumerate(dict.fromkeys(homes))}
    of_project = np.array([codes[name] for name in homes])
    return _Labels([*codes], of_project[projects.of_run]) if any(homes) else None
