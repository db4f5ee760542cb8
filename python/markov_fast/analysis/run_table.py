"""A row for each run."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from markov_fast.analysis.diagnosis.rules import LOOPS
from markov_fast.analysis.failure_causes import CAUSES, failure_causes
from markov_fast.analysis.intervals import Values
from markov_fast.archive.view import View


def run_table(view: View, unknowns: Mapping[str, set[str]]) -> pa.Table:
    """The runs with their measurements, and null for those that a run's variant has as unknown."""
    runs, counts = view.runs, view.core.survey()["columns"]
    steps, is_empty = np.maximum(runs.steps, 1), runs.steps == 0
    has_no_checks = np.full(is_empty.shape, not view.codes(view.roles.get("check", ())))

    def unknown(name: str) -> Values:
        in_variants = [name in unknowns.get(variant, ()) for variant in view.archive.variants]
        return np.array(in_variants, bool)[runs.variant]

    def whole(values: Values, mask: Values | None = None) -> pa.Array:
        return pa.array(values.astype(np.int64), mask=mask)

    is_unchanged = counts["steps_before_change"] == runs.steps
    is_blind = unknown("wasted_repair_share")
    columns = {
        "limited": pa.array(runs.limited),
        "surprise": pa.array(view.core.surprise()),
        "errors": whole(counts["errors"], (counts["judged_steps"] == 0) & ~is_empty),
        "rounds": whole(view.rounds, has_no_checks),
        "first_change_step": whole(counts["steps_before_change"] + 1, is_unchanged),
        "verified": pa.array(counts["unverified_steps"] == 0, mask=is_unchanged | has_no_checks),
        "wasted_repair_share": pa.array(counts["wasted_steps"] / steps, mask=is_blind | is_empty),
    }
    for name in LOOPS if unknowns else ():
        mask = unknown(name)
        columns |= {key: whole(counts[key], mask) for key in (f"{name}_loops", f"{name}_steps")}
    for name, inside in view.cluster_steps.items():
        columns[f"{name}_share"] = pa.array(inside / steps, mask=is_empty)
    columns["failure_cause"] = pa.array([*CAUSES, None]).take(failure_causes(view))

    table = view.archive.runs()
    table = table if view.is_whole else table.take(view.rows)
    # A column of the user's own keeps its values, under another name.
    taken = {*table.column_names, *columns}
    table = table.rename_columns(
        [_unused(name, taken) if name in columns else name for name in table.column_names]
    )
    for name, column in columns.items():
        table = table.append_column(name, column)
    return table


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name = f"source_{name}"
    return name
