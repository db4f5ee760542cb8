"""Checks on single values of a taxonomy. Each error starts with the `place` of the value."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from markov_fast.errors import TaxonomyError


def expect(value: Any, kind: Any, place: str, what: str) -> Any:
    if not isinstance(value, kind):
        raise TaxonomyError(f"{place}: expected {what}, not {value!r}.")
    return value


def as_name(value: object, place: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise TaxonomyError(f"{place}: expected a name, not {value!r}.")
    return str.__str__(value)  # The value, even of an enum member.


def as_names(value: object, place: str) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else expect(value, Iterable, place, "a list")
    checked = [as_name(name, place) for name in names]
    return tuple(sorted(checked) if isinstance(value, set | frozenset) else checked)


def as_flag(value: object, place: str) -> bool:
    return bool(expect(value, bool, place, "true or false"))


def as_pattern(value: Any, place: str) -> Any:
    source = expect(getattr(value, "pattern", value), str, place, "a regular expression")
    if "\b" in source:
        raise TaxonomyError(
            f"{place}: {source!r} holds a backspace where \\b was probably meant. "
            "Write the pattern as r'...' in Python, or in single quotes in TOML."
        )
    return value if isinstance(value, re.Pattern) else source


def respelled(name: str, choices: Collection[str]) -> str:
    """The one choice that differs from `name` only in letter case, or else `name`."""
    if name in choices:
        return name
    alike = {choice for choice in choices if choice.casefold() == name.casefold()}
    return alike.pop() if len(alike) == 1 else name


def one_of(
    name: str, choices: Collection[str], place: str, noun: str, fix: str = "Use one of"
) -> str:
    spelling = respelled(name, choices)
    if spelling in choices:
        return spelling
    from difflib import get_close_matches

    spellings = {choice.lower(): choice for choice in choices}
    close = get_close_matches(name.lower(), spellings, 1)
    hint = f" Did you mean {spellings[close[0]]!r}?" if close else ""
    raise TaxonomyError(f"{place}: unknown {noun} {name!r}.{hint} {fix}: {', '.join(choices)}.")


def with_keys(
    table: Mapping[str, Any], keys: Collection[str], place: str, noun: str = "key"
) -> dict[str, Any]:
    """`table` under the spellings of `keys`."""
    result: dict[str, Any] = {}
    for written, value in table.items():
        key = one_of(str(written).replace("-", "_"), keys, place, noun)
        # Joining the two would lose the order of rules.
        if key in result:
            raise TaxonomyError(f"{place}: {key!r} is spelled in two ways. Use one throughout.")
        result[key] = value
    return result
