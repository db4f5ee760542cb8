"""From pandas columns of any dtype to what the core reads."""

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from markov_fast import _core
from markov_fast.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]

STATE = "semantic_state"
_WORDS = {"true": 1, "yes": 1, "pass": 1, "passed": 1, "false": 0, "no": 0, "fail": 0, "failed": 0}


def has_column(frame: pd.DataFrame, name: Hashable) -> bool:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"expected a pandas DataFrame, not {type(frame).__name__}.")
    return name in frame.columns or (name is not None and name in frame.index.names)


def column(frame: pd.DataFrame, name: Hashable, what: str = "the frame of calls") -> pd.Series:
    """A column or a level of the index. A frame without rows has every column."""
    if not has_column(frame, name):
        if len(frame) == 0:
            return pd.Series([], dtype=object, name=name)
        advice = " Pass it through apply_classify first." * (name == STATE)
        raise InputError(f"{what} has no column {name!r}. It has {list(frame.columns)}.{advice}")
    if name not in frame.columns:
        return pd.Series(frame.index.get_level_values(name))
    found = frame[name]
    if isinstance(found, pd.DataFrame):
        raise InputError(f"{what} has {found.shape[1]} columns named {name!r}. Keep one.")
    return found


def as_text(series: pd.Series) -> pa.Array | None:
    """The column in Arrow, if it holds nothing but text and nulls."""
    array = _converted(series)
    if array is None:
        return None
    kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    return array if kind in (pa.string(), pa.large_string(), pa.string_view()) else None


def as_keys(series: pd.Series) -> pa.Array:
    """An Arrow column that is equal, and null, where `series` is."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        array = as_text(series)
    elif (array := _converted(series)) is not None and pa.types.is_nested(array.type):
        array = None
    if array is None:
        array = pa.array(series.astype(object).map(ascii, na_action="ignore"), pa.large_string())
    return array


def _converted(series: pd.Series) -> pa.Array | None:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, UnicodeError, TypeError, ValueError, OverflowError):
        return None


def stream(*columns: pa.Array) -> object:
    return pa.table(list(columns), names=list(map(str, range(len(columns))))).__arrow_c_stream__()


def distinct(*columns: pa.Array) -> tuple[Integers, Integers]:
    """A number for each row, in order of first appearance, and the first row of each number."""
    return _core.distinct_rows(stream(*columns))


def marked(rows: Integers, size: int) -> Flags:
    """`rows` as a mask. Given positions, Arrow would first join all the chunks of a column."""
    mask = np.zeros(size, bool)
    mask[rows] = True
    return mask


def values_at(series: pd.Series, rows: Integers) -> list[Any]:
    """The values at ascending `rows` as Python objects, with empty text for nulls."""
    chosen = series.array[marked(rows, len(series))]
    values = np.array(chosen.astype(object), object)
    values[chosen.isna()] = ""
    listed: list[Any] = values.tolist()
    return listed


def rows_where(frame: pd.DataFrame, is_kept: Flags) -> pd.DataFrame:
    """`frame[is_kept]`. That gathers text row by row, where a column's own filter copies spans."""
    index = frame.index[is_kept]
    columns = {
        at: pd.Series(series.array[is_kept], index, series.dtype, copy=False)
        for at, (_, series) in enumerate(frame.items())
    }
    kept = pd.DataFrame(columns, index, copy=False)
    kept.columns, kept.attrs = frame.columns, frame.attrs
    return kept


def verdicts(items: pd.DataFrame) -> Floats:
    """`passed` as 1, 0 or NaN."""
    codes, values = pd.factorize(column(items, "passed", "the frame of items"))
    numbers: Floats = np.array([*map(_verdict, values), np.nan])[codes]
    return numbers


def _verdict(value: Any) -> float:
    word = str(value).strip().lower()
    try:
        return float(_WORDS.get(word, word or "nan"))
    except ValueError:
        raise InputError(f"the column 'passed' holds {value!r}. Use True or False.") from None
