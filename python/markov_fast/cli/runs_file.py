"""`--runs-out` and `--out`: a row for each run or episode, written to a file."""

import glob
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pyarrow as pa
from pyarrow import compute, csv, parquet

from markov_fast import _progress
from markov_fast._files import expanded, replacing, resolved
from markov_fast._sanitize import masked_data, printable
from markov_fast._urls import require_local
from markov_fast.archive.histories import history_places
from markov_fast.errors import InputError

_ENDINGS = (".parquet", ".csv")
_INPUT_STEMS = ("events", "runs", "turns")
_NOT_SPACE = re.compile(r"[^\t\r\n -~]+")
_BATCH_ROWS = 1 << 14
_HEAD_BYTES = 1 << 16
# Columns that tell the tables which this module writes from any that could be an input.
_OWN_COLUMNS = (("first_step", "last_step"), ("surprise", "first_change_step"))


def check_destination(path: str, sources: Iterable[str], endings: Sequence[str] = _ENDINGS) -> None:
    """`sources` are paths as the user gave them. The agents' histories always count as input."""
    require_local(path, "the output")
    given = expanded(path)
    if given.suffix.lower() not in endings:
        raise InputError(f"{path}: the file's name must end in {' or '.join(endings)}.")
    if not given.parent.is_dir():
        raise InputError(f"{path}: cannot be written: its folder does not exist.")
    if any(_is_input(given, it) for it in (*_expanded(sources), *history_places().values())):
        raise InputError(f"{path}: that would replace or join the input. Use another name.")


def _expanded(sources: Iterable[str]) -> Iterator[Path]:
    for word in {part for source in sources for part in (source, source.partition("=")[2]) if part}:
        path = url2pathname(urlsplit(word).path) if word.lower().startswith("file://") else word
        pattern = str(expanded(path))
        yield from map(Path, (pattern, *glob.iglob(pattern, recursive=True)))  # noqa: PTH207


def _is_input(target: Path, source: Path) -> bool:
    """Any file in a folder that is read may be an input, but for an earlier output."""
    with suppress(OSError, ValueError):
        if not source.is_dir():
            return source.samefile(target)
        places = resolved(target), resolved(target.parent) / target.name
        is_inside = any(source.resolve() in place.parents for place in places)
        if is_inside and target.stem.lower() in _INPUT_STEMS:
            return True
        if target.is_file() and not _is_own(target):
            return is_inside or _links_to(source, places[0])
    return False


def _links_to(folder: Path, target: Path) -> bool:
    """Reading follows links, so a folder can hold a file that lies elsewhere."""
    waiting, seen = [folder.resolve()], set()
    while waiting:
        if (start := waiting.pop()) in (target, *target.parents):
            return True
        if start not in seen:
            seen.add(start)
            paths = (Path(at, name) for at, *names in os.walk(start) for name in chain(*names))
            waiting += [resolved(path) for path in paths if path.is_symlink()]
    return False


def _is_own(path: Path) -> bool:
    try:
        if path.suffix.lower() == ".parquet":
            names = parquet.read_schema(path).names
        else:
            with path.open("rb") as file:
                names = re.findall(r'"(\w+)"', file.readline(_HEAD_BYTES).decode(errors="replace"))
        # JSON Lines of no rows is an empty file.
        return not path.stat().st_size or any(set(it) <= set(names) for it in _OWN_COLUMNS)
    except (OSError, pa.ArrowException):
        return False


def write_runs(table: pa.Table, path: str) -> None:
    """As Parquet, CSV or JSON Lines, by the name's ending; whole or not at all."""
    ending = Path(path).suffix.lower()
    with _progress.stage("Writing the table"), replacing(path) as file:
        table = _masked_table(table)
        if ending == ".csv":
            names = _defused(pa.array(table.column_names)).to_pylist()
            csv.write_csv(pa.table(list(map(_cells, table.columns)), names=names), file)
        elif ending == ".parquet":
            parquet.write_table(table, file)
        else:
            for batch in _progress.tracked(table.to_batches(_BATCH_ROWS)):
                file.write("".join(f"{json.dumps(row)}\n" for row in batch.to_pylist()).encode())


def _masked_table(table: pa.Table) -> pa.Table:
    names = list(masked_data(dict.fromkeys(table.column_names)))
    columns = [_rewritten(column, masked_data) for column in table.columns]
    return pa.table(columns, names=names, metadata=table.schema.metadata)


def _rewritten(column: pa.ChunkedArray, rewrite: Callable[[str], str]) -> pa.ChunkedArray:
    """Looks at each distinct text once. A column in which none changes is returned as it is."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if kind not in (pa.string(), pa.large_string(), pa.string_view()):
        return column
    cells = column.cast(kind).cast(pa.large_string())
    distinct = cells.unique().drop_null()
    texts = distinct.to_pylist()
    if (shown := list(map(rewrite, texts))) == texts:
        return column
    return pa.array(shown, pa.large_string()).take(compute.index_in(cells, distinct))


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    is_plain = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    if any(test(kind) for test in (*is_plain, pa.types.is_temporal)):
        return column
    try:
        return _defused(column.cast(pa.large_string()))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        values = column.to_pylist()
        texts = [None if it is None else json.dumps(masked_data(it), default=str) for it in values]
        return _defused(pa.array(texts, pa.large_string()))


def _defused(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """A spreadsheet would run these cells as formulas; after an apostrophe they stay text."""
    texts = _rewritten(texts, lambda it: _NOT_SPACE.sub(lambda found: printable(found[0]), it))
    return compute.replace_substring_regex(texts, r"^(\s*[=+\-@]|[\t\r])", r"'\1")
