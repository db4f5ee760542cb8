"""Python's own values as Arrow tables: dicts a row, lists a column, and pandas frames."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from markov_fast.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

# Only this many of a generator's dicts are alive at once.
_ROWS_AT_ONCE = 32_768


def from_records(records: Iterable[Any], option: str) -> pa.Table:
    """A key may be missing from any row, and may first appear in the last."""
    import pyarrow as pa

    remaining, done = iter(records), 0
    columns: dict[Any, list[Any]] = {}
    while rows := list(islice(remaining, _ROWS_AT_ONCE)):
        if not all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
            position, row = next(p for p in enumerate(rows, done) if not isinstance(p[1], Mapping))
            raise InputError(
                f"{option}[{position}] is of type {type(row).__name__}, but the items before it "
                "are dicts. Give a dict for each row."
            )
        for key in dict.fromkeys(chain(columns, chain.from_iterable(rows))):
            pieces = columns.setdefault(key, [pa.nulls(done)])
            pieces.append(_array([row.get(key) for row in rows]))
        done += len(rows)
    return pa.table([_joined(pieces) for pieces in columns.values()], names=[*map(str, columns)])


def from_columns(columns: Mapping[Any, Sequence[Any]], option: str) -> pa.Table:
    import pyarrow as pa

    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{name} has {len(values)}" for name, values in columns.items())
        raise InputError(f"{option}: the columns differ in length: {lengths}.")
    return pa.table([*map(_array, columns.values())], names=[*map(str, columns)])


def from_pandas(frame: Any) -> pa.Table:
    """Named levels of the index are columns too."""
    import pyarrow as pa

    columns = [(str(name), column) for name, column in frame.items()]
    columns += [
        (str(name), frame.index.get_level_values(level).to_series())
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return pa.table([_array(values) for _, values in columns], names=[name for name, _ in columns])


def _array(values: Any) -> Any:
    """Mixed or nested objects become text, where Arrow would refuse them or merge their keys."""
    import pyarrow as pa

    try:
        array = pa.array(values, from_pandas=True)
        if not (pa.types.is_nested(array.type) and getattr(values, "dtype", object) == object):  # noqa: E721
            return array
    except (pa.ArrowException, OverflowError, UnicodeError, TypeError, ValueError):
        pass
    return pa.array(map(_text, values), pa.large_string())


def _text(value: object) -> str | None:
    if type(value).__name__ == "ndarray":
        value = _plain(value)
    if isinstance(value, list) and value and all(map(_is_entry, value)):
        value = dict(value)
    if isinstance(value, Mapping | list | tuple):
        text = json.dumps(value, ensure_ascii=False, default=_plain, skipkeys=True)
    elif value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    elif isinstance(value, float):
        return None if value != value else str(value).removesuffix(".0")
    else:
        text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text.encode(errors="replace").decode()


def _is_entry(item: object) -> bool:
    """pandas holds a map as a list of pairs."""
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)


def _plain(value: Any) -> object:
    if type(value).__name__ == "ndarray":
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else str(value)


def _joined(pieces: list[Any]) -> Any:
    import pyarrow as pa

    kinds = {piece.type for piece in pieces} - {pa.null()}
    if len(kinds) > 1:
        kinds = {pa.large_string()}
    kind = kinds.pop() if kinds else pa.null()
    casts = (piece.cast(kind) for piece in pieces)
    return pa.chunked_array([c for piece in casts for c in getattr(piece, "chunks", [piece])], kind)
