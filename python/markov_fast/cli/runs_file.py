"""`--runs-out`: a row for each run, written to a file."""

import glob
import json
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
from pyarrow import compute, csv, parquet

from markov_fast._files import replacing
from markov_fast._urls import require_local
from markov_fast.errors import InputError

_ENDINGS = (".parquet", ".csv")
_INPUT_STEMS = ("events", "runs")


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


def write_runs(table: pa.Table, path: str) -> None:
    """As Parquet or CSV, by the name's ending; whole or not at all."""
    is_csv = Path(path).suffix.lower() == ".csv"
    with replacing(path) as file:
        if is_csv:
            names = _defused(pa.array(table.column_names)).to_pylist()
            csv.write_csv(pa.table(list(map(_cells, table.columns)), names=names), file)
        else:
            parquet.write_table(table, file)


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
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
    return compute.replace_substring_regex(texts, r"^(\s*[=+\-@]|[\t\r])", r"'\1")
