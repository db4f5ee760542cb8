"""The columns of an archive's runs, as a filter or a crossing names and tests them."""

import operator
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from markov_fast import _core
from markov_fast._sanitize import masked, quotable, shortened
from markov_fast.archive.archive import Archive
from markov_fast.archive.conditions import (
    ESTIMATE,
    STARTED_AT,
    Condition,
    Formula,
    letters,
    needs_prices,
)
from markov_fast.archive.derived import derived
from markov_fast.archive.moments import Moment, moment, written
from markov_fast.errors import InputError

Mask = NDArray[np.bool_]

_ORDERS = {
    "=": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_NUMBER = r"^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$"
_YES, _NO = ("true", "1", "yes", "pass", "passed"), ("false", "0", "no", "fail", "failed")
_NO_TIME = np.iinfo(np.int64).min
_MOST_LISTED = 8
_LONGEST_VALUE = 60


class Tested(NamedTuple):
    holds: Mask
    is_known: Mask
    """False for the runs that have no value to test. Nothing holds of those."""


class RunColumns:
    def __init__(
        self, archive: Archive, asked: Sequence[str], event_columns: Sequence[str]
    ) -> None:
        """Those of the `asked` names that are columns of the events become columns of the runs.

        `event_columns` are any that the reading could have taken too, to list beside the others.
        """
        self.archive = archive = derived(archive, _core.with_run_columns(archive._core, [*asked]))
        # Pricing every turn is work that only one column needs.
        self._table = (
            archive.runs() if needs_prices(asked) else pa.table(archive._core.runs_table())
        )
        self._names: list[str] = self._table.column_names
        others = event_columns or _core.own_event_columns(archive._core)
        self._known = list(dict.fromkeys([*self._names, ESTIMATE, *others]))
        self._ours = {theirs: ours for ours, theirs in archive._reading.columns.items()}

    def __len__(self) -> int:
        return int(self._table.num_rows)

    def exactly(self, name: str) -> str | None:
        """The column of this name, or that was read from the user's column of this name."""
        return next((it for it in (name, self._ours.get(name)) if it in self._names), None)

    def loosely(self, name: str) -> str | None:
        alike = (it for it in (*self._names, *self._ours) if letters(it) == letters(name))
        return next(filter(None, map(self.exactly, (name, *alike))), None)

    def named(self, name: str, option: str) -> str:
        if (found := self.loosely(name)) is None:
            raise InputError(f"{option}: the runs have no column {name!r}. {self._listing()}")
        return found

    def has_values(self, column: str) -> bool:
        return bool(self._table[column].null_count < len(self))

    def test(self, condition: Condition | Formula) -> Tested:
        if isinstance(condition, Formula):
            return Tested(self._evaluated(condition), np.ones(len(self), bool))
        name = self.named(condition.column, "where")
        is_negated = condition.operator.startswith("!")
        sign, values = condition.operator.removeprefix("!"), self._values(name)
        is_known = _mask(pc.invert(pc.is_null(values, nan_is_null=True)))
        if sign == "=" and not condition.value:
            return Tested(is_known == is_negated, np.ones(len(self), bool))
        holds = np.zeros(len(self), bool)
        if is_known.any():
            holds, is_readable = self._compared(name, values, sign, condition)
            is_known = is_known & is_readable
        return Tested((holds != is_negated) & is_known, is_known)

    def summary(self, column: str) -> str:
        """What the runs do hold, for a condition that none of them meets."""
        name = self.named(column, "where")
        values = self._values(name).drop_null()
        if not len(values):
            hint = f" Any estimates are in {ESTIMATE}." * (name == "cost_usd")
            return f"No run has a value of {name}.{hint}"
        if name == STARTED_AT or _is_time(values.type):
            times = self._times(name)
            if (times := times[times != _NO_TIME]).size:
                return f"{name} is from {written(int(times.min()))} to {written(int(times.max()))}."
        if _is_number(values.type):
            ends = pc.min_max(values).as_py()
            return f"{name} is from {ends['min']:,.6g} to {ends['max']:,.6g}."
        counts = _texts(values, name).value_counts()
        commonest = counts.take(pc.array_sort_indices(counts.field(1), "descending")[:_MOST_LISTED])
        words = [shortened(masked(it), _LONGEST_VALUE) for it in commonest.field(0).to_pylist()]
        more = f" and {len(counts) - len(words):,} more" * (len(counts) > len(words))
        return f"The values of {name} are: {quotable(', '.join(words))}{more}."

    def _listing(self) -> str:
        return f"They have: {', '.join(self._known)}."

    def _values(self, name: str) -> pa.Array:
        values = self._table[name].combine_chunks()
        if pa.types.is_decimal(values.type):
            return values.cast(pa.float64())
        # That is what every result calls the variant of runs that state none.
        return values.fill_null("default") if name == "variant" else values

    def _times(self, name: str) -> NDArray[np.int64]:
        return _core.run_times(self.archive._core, name)

    def _compared(self, name: str, values: pa.Array, sign: str, condition: Condition) -> Tested:
        word, kind, every = condition.value, values.type, np.ones(len(self), bool)
        number = None if condition.moment else _number(word)
        if sign == "~":
            return Tested(_containing(_texts(values, name), word), every)
        if pa.types.is_boolean(kind):
            if sign != "=" or word.lower() not in (*_YES, *_NO):
                raise InputError(f"where: {condition.text}: {name} is either =true or =false.")
            return Tested(_mask(values) == (word.lower() in _YES), every)
        if _is_number(kind) and number is not None:
            return Tested(_ORDERS[sign](values.fill_null(0).to_numpy(), number), every)
        if _is_number(kind) and name != STARTED_AT:
            raise InputError(
                f"where: {condition.text}: {name} holds numbers, and {word!r} is none."
            )
        if sign == "=" and not _is_time(kind) and name != STARTED_AT:
            return Tested(_equal(_texts(values, name), word, name), every)
        if number is not None and not _is_time(kind):
            tested = _as_numbers(_texts(values, name), sign, number)
        else:
            times = self._times(name)
            tested = Tested(every, times != _NO_TIME)
            if tested.is_known.any():
                when = condition.moment or moment(word, f"where: {condition.text}")
                tested = tested._replace(holds=_in_time(times, sign, when))
        if not tested.is_known.any():
            raise InputError(
                f"{condition.text} cannot be tested: only numbers and times have an order. "
                f"{self.summary(name)}"
            )
        return tested

    def _evaluated(self, formula: Formula) -> Mask:
        row = "_" * (1 + max(map(len, self._names)))
        numbered = self._table.append_column(row, pa.array(np.arange(len(self))))
        try:
            rows = numbered.filter(formula.expression)[row].to_numpy()
        except (pa.ArrowException, TypeError) as error:
            cause = re.split(r"\n| in \w+: ", str(error))[0].rstrip(".")
            raise InputError(
                f"where: {formula.text} cannot be applied to the runs: {cause}. {self._listing()}"
            ) from None
        holds = np.zeros(len(self), bool)
        holds[rows] = True
        return holds


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _is_time(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def _mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False), bool)


def _number(word: str) -> float | None:
    """A whole number stays one, so that a large one is compared exactly."""
    digits = word.removeprefix("$")
    if not re.match(_NUMBER, digits):
        return None
    return int(digits) if re.fullmatch(r"[-+]?\d{1,20}", digits) else float(digits)


def _texts(values: pa.Array, name: str) -> pa.Array:
    try:
        return values.cast(pa.large_string())
    except pa.ArrowException:
        raise InputError(
            f"where: {name} holds {values.type}, which only a pyarrow.compute expression can test."
        ) from None


def _containing(texts: pa.Array, word: str) -> Mask:
    """As it stands, since names hold signs such as `+`, or as a regular expression."""
    found = _mask(pc.match_substring(texts, word, ignore_case=True))
    with suppress(pa.ArrowInvalid):
        return found | _mask(pc.match_substring_regex(texts, word, ignore_case=True))
    return found


def _equal(texts: pa.Array, word: str, name: str) -> Mask:
    found = _mask(pc.equal(texts, word))
    if name == "project":
        # Most agents record a project as the path of its folder.
        folders = pc.utf8_rtrim(pc.replace_substring(texts, "\\", "/"), "/")
        tail = word.replace("\\", "/").rstrip("/")
        found = found | _mask(pc.or_(pc.equal(folders, tail), pc.ends_with(folders, f"/{tail}")))
    if found.any():
        return found

    # A text table has True for true, and 1.0 for 1.
    def plain(cells: Any) -> Any:
        return pc.replace_substring_regex(pc.utf8_lower(cells), r"^(-?\d+)\.0+$", r"\1")

    return _mask(pc.equal(plain(texts), plain(pa.scalar(word, texts.type))))


def _as_numbers(texts: pa.Array, sign: str, number: float) -> Tested:
    is_number = pc.match_substring_regex(texts, _NUMBER)
    cells = pc.utf8_trim_whitespace(pc.if_else(is_number, texts, "0").fill_null("0"))
    return Tested(_ORDERS[sign](cells.cast(pa.float64()).to_numpy(), number), _mask(is_number))


def _in_time(times: NDArray[np.int64], sign: str, when: Moment) -> Mask:
    if sign == "=":
        return (times >= when.first) & (times < when.after)
    holds: Mask = _ORDERS[sign](times, when.first if sign in (">=", "<") else when.after - 1)
    return holds
