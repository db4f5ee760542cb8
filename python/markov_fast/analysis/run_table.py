"""A row for each run, each run's states and loops, and writing the rows to a file."""

from __future__ import annotations

import glob
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from markov_fast import _core
from markov_fast._files import replacing
from markov_fast._urls import require_local
from markov_fast.analysis.diagnosis.cohort import examiner_of, survey
from markov_fast.analysis.plain import Undefined
from markov_fast.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    import pyarrow as pa
    from numpy.typing import NDArray

    from markov_fast.analysis.diagnosis.diagnose import Diagnosis
    from markov_fast.analysis.intervals import Values
    from markov_fast.archive import Archive

_ENDINGS = (".parquet", ".csv")
_INPUT_STEMS = ("events", "runs")


class StateCodes(NamedTuple):
    """Row `i` of the runs took the steps `codes[starts[i]:stops[i]]`, as positions in `states`."""

    codes: NDArray[np.uint16]
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    states: tuple[str, ...]


@dataclass(frozen=True)
class Episode:
    """Steps count from 1, and both ends are included."""

    type: str
    first_step: int
    last_step: int
    laps: int


def state_codes(archive: Archive) -> StateCodes:
    return StateCodes(*_core.state_codes(archive._core), archive.states)


def episodes(archive: Archive, runs: Iterable[int]) -> dict[int, list[Episode]]:
    """Every loop of these rows of the runs, by first step. Episodes can lie inside others."""
    examiner, rows = examiner_of(archive), range(archive._core.size[0])
    return {
        run: [
            Episode(found["kind"], found["first"] + 1, found["last"] + 1, found["laps"])
            for found, _ in json.loads(examiner.evidence(rows[run]))["episodes"]
        ]
        for run in runs
    }


def run_table(archive: Archive, diagnoses: Mapping[str, Diagnosis]) -> pa.Table:
    """The archive's runs with their measurements; null where a variant lacks what one needs."""
    import pyarrow as pa

    runs, taxonomy, threads = archive._runs, archive.taxonomy, archive._threads
    counts, *_ = survey(examiner_of(archive), np.arange(runs.steps.size, dtype=np.uint32))
    steps, is_empty = np.maximum(runs.steps, 1), runs.steps == 0
    checks, changes = archive._role("check"), archive._role("change")
    everywhere, of_variants = np.ones_like(is_empty), [diagnoses[v] for v in archive.variants]

    def unknown(in_variants: list[bool]) -> Values:
        return np.array(in_variants, bool)[runs.variant]

    def whole(values: Values, mask: Values | None = None) -> pa.Array:
        return pa.array(values.astype(np.int64), mask=mask)

    is_unchanged = counts["steps_before_change"] == runs.steps
    is_blind = unknown([isinstance(it.wasted_repair_share.value, Undefined) for it in of_variants])
    columns = {
        "limited": pa.array(runs.limited),
        "surprise": pa.array(_core.run_surprise(archive._core, threads)),
        "errors": whole(counts["errors"], (counts["judged_steps"] == 0) & ~is_empty),
        "rounds": whole(archive._core.rounds(checks, changes, threads), everywhere & (not checks)),
        "first_change_step": whole(counts["steps_before_change"] + 1, is_unchanged),
        "verified": pa.array(counts["unverified_steps"] == 0, mask=is_unchanged | (not checks)),
        "wasted_repair_share": pa.array(counts["wasted_steps"] / steps, mask=is_blind | is_empty),
    }
    for name in of_variants[0].loops if of_variants else ():
        mask = unknown([it.loops[name].missing is not None for it in of_variants])
        columns |= {key: whole(counts[key], mask) for key in (f"{name}_loops", f"{name}_steps")}
    for name, states in (taxonomy.clusters if taxonomy else {}).items():
        inside = archive._core.steps_in(archive._codes(states), threads)
        columns[f"{name}_share"] = pa.array(inside / steps, mask=is_empty)

    table = archive.runs()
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


def check_destination(path: str, sources: Iterable[str]) -> None:
    """`sources` are paths as the user gave them."""
    require_local(path, "the output")
    target = Path(path).expanduser().resolve()
    if Path(path).suffix.lower() not in _ENDINGS:
        raise InputError(f"{path}: the name of a runs file must end in {' or '.join(_ENDINGS)}.")
    patterns = {part for source in sources for part in (source, source.partition("=")[2]) if part}
    for pattern in (str(Path(pattern).expanduser()) for pattern in patterns):
        for source in (Path(found).resolve() for found in (pattern, *glob.iglob(pattern))):  # noqa: PTH207
            if source == target or (source in target.parents and target.stem in _INPUT_STEMS):
                raise InputError(f"{path}: that would replace or join the input. Use another name.")


def write_runs(table: pa.Table, path: str | os.PathLike[str]) -> None:
    """As Parquet or CSV, by the name's ending; whole or not at all."""
    import pyarrow as pa

    is_csv = Path(path).suffix.lower() == ".csv"
    with replacing(path) as file:
        if is_csv:
            from pyarrow import csv

            names = _defused(pa.array(table.column_names)).to_pylist()
            csv.write_csv(pa.table(list(map(_cells, table.columns)), names=names), file)
        else:
            from pyarrow import parquet

            parquet.write_table(table, file)


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    import pyarrow as pa

    kind = column.type
    is_plain = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    if any(test(kind) for test in (*is_plain, pa.types.is_temporal)):
        return column
    try:
        return _defused(column.cast(pa.large_string()))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        values = column.to_pylist()
        texts = [None if it is None else json.dumps(it, default=str) for it in values]
        return _defused(pa.array(texts, pa.large_string()))


def _defused(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """A spreadsheet would run these cells as formulas; after an apostrophe they stay text."""
    from pyarrow import compute

    return compute.replace_substring_regex(texts, r"^(\s*[=+\-@]|[\t\r])", r"'\1")
