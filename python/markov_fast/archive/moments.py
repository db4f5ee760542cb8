"""Dates, times and spans such as `7d`, as users give them."""

import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple, TypeAlias

from markov_fast.errors import InputError

When: TypeAlias = str | date | datetime | timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = 86_400 * 10**9
_UNITS = {"m": _DAY // 1440, "h": _DAY // 24, "d": _DAY, "w": 7 * _DAY}
_SPAN = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(m|mins?|minutes?|h|hours?|d|days?|w|weeks?)(?: ago)?")
_DAYS_AGO = {"today": 0, "yesterday": 1}
_LATEST = 2**63 - 2


class Moment(NamedTuple):
    """From `first` to just before `after`, in nanoseconds since 1970. A date is its whole day."""

    first: int
    after: int


def moment(value: object, option: str) -> Moment:
    """Dates, and times without a zone, are UTC. A span counts back from now."""
    found = _parsed(value.strip()) if isinstance(value, str) else value
    if isinstance(found, timedelta):
        first, length = time.time_ns() - _nanoseconds(abs(found)), 1
    elif isinstance(found, datetime) and found == found:
        first, length = _nanoseconds(found.replace(tzinfo=found.tzinfo or UTC) - _EPOCH), 1
    elif isinstance(found, date) and not isinstance(found, datetime):
        first, length = (found - _EPOCH.date()).days * _DAY, _DAY
    else:
        raise InputError(
            f"{option}: {value!r} is not a date (2026-01-31), a time (2026-01-31T14:00) or a span "
            "back from now (30m, 12h, 7d, 2w)."
        )
    return Moment(*(max(-_LATEST, min(it, _LATEST)) for it in (first, first + length)))


def written(nanoseconds: int) -> str:
    return f"{_EPOCH + timedelta(microseconds=nanoseconds // 1000):%Y-%m-%d %H:%M} UTC"


def _parsed(text: str) -> date | timedelta | None:
    if (days := _DAYS_AGO.get(text.lower())) is not None:
        return datetime.now(UTC).date() - timedelta(days)
    with suppress(ValueError, OverflowError):
        if span := _SPAN.fullmatch(text):
            return timedelta(microseconds=float(span[1]) * (_UNITS[span[2][0]] // 1000))
        with suppress(ValueError):
            return date.fromisoformat(text)
        return datetime.fromisoformat(text.removesuffix(" UTC"))
    return None


def _nanoseconds(span: timedelta) -> int:
    return span // timedelta(microseconds=1) * 1000
