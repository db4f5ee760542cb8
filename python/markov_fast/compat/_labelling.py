"""Gives each row of a frame its label."""

from collections.abc import Callable, Collection, Iterator
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from markov_fast import _core
from markov_fast.compat._series import (
    Integers,
    as_keys,
    as_text,
    distinct,
    marked,
    stream,
    values_at,
)
from markov_fast.errors import InputError
from markov_fast.taxonomy import Taxonomy

Labelling: TypeAlias = Callable[[Any, Any], Any] | Taxonomy

# Few enough that their text is still in the processor's cache when the function reads it.
_CALLS_AT_ONCE = 8192


def classify(
    tools: pd.Series, targets: pd.Series, how: Labelling, excluded: Collection[object]
) -> tuple[Integers, list[Any]]:
    """Each row's position in a list of labels, or -1 for a row to drop; and that list."""
    if not isinstance(how, Taxonomy):
        if not callable(how):
            raise InputError(
                f"classify_fn must be a function of (tool_name, target) or a Taxonomy, not {how!r}."
            )
        return _by_function(tools, targets, how, excluded)
    columns = as_text(tools), as_text(targets)
    if any(text is None for text in columns):
        return _by_function(tools, targets, how.classify, excluded)
    positions, states = _core.classify_rows(stream(*columns), how._classifier)
    codes = positions.astype(np.int32)
    if excluded:
        codes[tools.isin(excluded).to_numpy()] = -1
    return codes, states


def _by_function(
    tools: pd.Series,
    targets: pd.Series,
    function: Callable[[Any, Any], Any],
    excluded: Collection[object],
) -> tuple[Integers, list[Any]]:
    tool_keys = as_keys(tools)
    call_of_row, first_rows = distinct(tool_keys, as_keys(targets))
    tool_of_call, first_calls = distinct(tool_keys.filter(marked(first_rows, len(tools))))
    names = np.fromiter(values_at(tools, first_rows[first_calls]), object)
    is_wanted = np.array([name not in excluded for name in names], bool)
    calls = np.flatnonzero(is_wanted[tool_of_call])
    arguments = names[tool_of_call[calls]], chain.from_iterable(_pieces(targets, first_rows[calls]))
    codes, labels = pd.factorize(np.fromiter(map(function, *arguments), object, len(calls)))
    code_of_call = np.full(len(first_rows), -1, np.int32)
    code_of_call[calls] = codes
    return code_of_call[call_of_row], labels.tolist()


def _pieces(series: pd.Series, rows: Integers) -> Iterator[list[Any]]:
    for at in range(0, len(rows), _CALLS_AT_ONCE):
        piece = rows[at : at + _CALLS_AT_ONCE]
        yield values_at(series.iloc[int(piece[0]) : int(piece[-1]) + 1], piece - piece[0])
