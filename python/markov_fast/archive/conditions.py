"""`where`, `since` and `until`, checked before anything is read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from markov_fast.archive.moments import Moment, When, moment, written
from markov_fast.errors import InputError

if TYPE_CHECKING:
    from pyarrow.compute import Expression

Where: TypeAlias = "str | Expression | Sequence[str | Expression]"

STARTED_AT, ESTIMATE = "started_at", "estimated_cost_usd"
_CONDITION = re.compile(r"([^=<>~]+?)(==|!=|>=|<=|!~|=|>|<|~)(.*)", re.DOTALL)
# What stands between the names of fields when PyArrow prints an expression.
_NOT_A_FIELD = re.compile(
    r'"(?:[^"\\]|\\.)*"|\{[^}]*\}|\w+\(|[(),]| (?:[=!<>]=|[<>]|and|and_not|or|xor) '
)


@dataclass(frozen=True)
class Condition:
    """A column of the runs against a value."""

    text: str
    column: str
    operator: str
    value: str
    moment: Moment | None = None
    """Given where the value can be nothing but a time."""

    @property
    def columns(self) -> list[str]:
        return [self.column]


@dataclass(frozen=True)
class Formula:
    """A `pyarrow.compute` expression."""

    text: str
    expression: Expression

    @property
    def columns(self) -> list[str]:
        """At least those that it names: PyArrow has no way to ask for them."""
        return list(filter(None, map(str.strip, _NOT_A_FIELD.split(self.text))))


@dataclass(frozen=True)
class Filter:
    """Conditions that must all hold. It is false if there are none."""

    conditions: tuple[Condition | Formula, ...]
    given: dict[str, object]

    @classmethod
    def of(cls, where: Where | None, since: When | None, until: When | None) -> Filter:
        wheres = [] if where is None else where if isinstance(where, list | tuple) else [where]
        bounds = ("since", ">=", since), ("until", "<=", until)
        conditions = [_bound(*bound) for bound in bounds if bound[2] is not None]
        given = {"where": wheres, "since": since, "until": until}
        return cls((*map(_condition, wheres), *conditions), dict(given))

    def __bool__(self) -> bool:
        return bool(self.conditions)

    @property
    def columns(self) -> list[str]:
        return [column for condition in self.conditions for column in condition.columns]


def letters(name: str) -> str:
    """Case, spaces and punctuation make no difference to a column's name, as among headers."""
    return "".join(filter(str.isalnum, name)).lower()


def needs_prices(columns: Iterable[str]) -> bool:
    return letters(ESTIMATE) in map(letters, columns)


def encodable(text: str) -> str:
    """A command line may hold bytes that are no text."""
    return text.encode(errors="replace").decode()


def _condition(given: object) -> Condition | Formula:
    if type(given).__name__ == "Expression" and type(given).__module__.startswith("pyarrow"):
        return Formula(str(given), given)
    if not isinstance(given, str):
        raise InputError(
            "where must be a condition such as 'passed=false', a pyarrow.compute expression, or a "
            f"list of those, not {type(given).__name__}."
        )
    text = encodable(given).strip()
    if not (parts := _CONDITION.fullmatch(text)):
        raise InputError(
            f"where: {text!r} is not a condition. Write a column, one of = != > >= < <= ~ !~, and "
            "a value. In a shell, put it in quotes: 'steps>50'."
        )
    column, operator, value = (_unquoted(part.strip()) for part in parts.groups())
    return Condition(text, column, operator.replace("==", "="), value)


def _unquoted(word: str) -> str:
    is_quoted = len(word) > 1 and word[0] == word[-1] and word[0] in "'\""
    return word[1:-1] if is_quoted else word


def _bound(option: str, operator: str, value: object) -> Condition:
    found = moment(value, option)
    is_a_day = found.after - found.first > 1
    shown = written(found.first).split()[0] if is_a_day else written(found.first)
    return Condition(f"{option} {shown}", STARTED_AT, operator, shown, found)
