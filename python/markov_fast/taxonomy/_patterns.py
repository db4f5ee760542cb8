"""Rewrites a pattern from the syntax of Python's `re` into that of the core's engine.

The two differ in small ways that would match the wrong calls in silence (`\\<`, `{,3}`, `[a&&b]`,
`$` before a last newline), so Python's own parser reads the pattern.
"""

import re
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from markov_fast.errors import TaxonomyError

_NEVER = r"[^\x{0}-\x{10ffff}]"
_UNICODE_CLASSES = {"DIGIT": r"\d", "SPACE": r"\s\x1c-\x1f", "WORD": r"\pL\pN_"}
_ASCII_CLASSES = {"DIGIT": "0-9", "SPACE": r"\t-\r\x20", "WORD": "0-9A-Za-z_"}
_LOOK_AROUND = (
    "look-ahead and look-behind are not supported. To leave some calls out, put a rule for "
    "them first: the first match wins"
)
_BACKREFERENCE = "backreferences are not supported. Write out the alternatives, or use a function"
_UNSUPPORTED = {
    "ASSERT": _LOOK_AROUND,
    "ASSERT_NOT": _LOOK_AROUND,
    "FAILURE": _LOOK_AROUND,
    "GROUPREF": _BACKREFERENCE,
    "GROUPREF_EXISTS": _BACKREFERENCE,
    "ATOMIC_GROUP": "atomic groups are not supported. Use (?:...)",
    "POSSESSIVE_REPEAT": "possessive repeats are not supported. Drop the last +",
}


def translate(pattern: str | re.Pattern[str], place: str) -> str:
    source, flags = (pattern, 0) if isinstance(pattern, str) else (pattern.pattern, pattern.flags)
    try:
        parsed = _parser.parse(source, flags)
        flags = parsed.state.flags
        return ("(?i)" if flags & re.IGNORECASE else "") + _sequence(parsed, flags)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise TaxonomyError(f"{place}: cannot use the pattern {source!r}: {error}.") from None


def _sequence(items: Any, flags: int) -> str:
    return "".join([_item(kind.name, value, flags) for kind, value in items])


def _item(kind: str, value: Any, flags: int) -> str:
    match kind:
        case "LITERAL":
            return _range(value, value)
        case "NOT_LITERAL":
            return f"[^{_range(value, value)}]"
        case "RANGE":
            return _range(*value)
        case "NEGATE":
            return "^"
        case "IN":
            return f"[{_sequence(value, flags)}]"
        case "CATEGORY":
            classes = _ASCII_CLASSES if flags & re.ASCII else _UNICODE_CLASSES
            negation = "^" if "_NOT_" in value.name else ""
            return f"[{negation}{classes[value.name.rpartition('_')[2]]}]"
        case "ANY":
            return "(?s:.)" if flags & re.DOTALL else "."
        case "AT":
            return _anchor(value.name, flags)
        case "BRANCH":
            return f"(?:{'|'.join(_sequence(branch, flags) for branch in value[1])})"
        case "SUBPATTERN":
            _, added, removed, items = value
            flags = ((flags & ~re.ASCII if added & re.UNICODE else flags) | added) & ~removed
            return f"(?{'i' if flags & re.IGNORECASE else '-i'}:{_sequence(items, flags)})"
        case "MAX_REPEAT" | "MIN_REPEAT":
            low, high, items = value
            bounds = f"{low},{'' if high == _parser.MAXREPEAT else high}"
            return f"(?:{_sequence(items, flags)}){{{bounds}}}"
    raise re.error(_UNSUPPORTED.get(kind, f"{kind} is not supported"))


def _range(low: int, high: int) -> str:
    # Text is UTF-8, which has no surrogates.
    low = 0xE000 if 0xD800 <= low <= 0xDFFF else low
    high = 0xD7FF if 0xD800 <= high <= 0xDFFF else high
    if low == high:
        return rf"\x{{{low:x}}}"
    return rf"\x{{{low:x}}}-\x{{{high:x}}}" if low < high else _NEVER


def _anchor(name: str, flags: int) -> str:
    if name.endswith("BOUNDARY"):
        boundary = r"\b" if name == "AT_BOUNDARY" else r"\B"
        return f"(?-u:{boundary})" if flags & re.ASCII else boundary
    if flags & re.MULTILINE and not name.endswith("STRING"):
        return "(?m:$)" if name == "AT_END" else "(?m:^)"
    return {"AT_END": r"(?:\n?\z)", "AT_END_STRING": r"\z"}.get(name, r"\A")
