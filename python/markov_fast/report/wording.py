"""Numbers as they stand in sentences and tables."""

from math import isfinite

from markov_fast.analysis.plain_data import Figure, Undefined

UNKNOWN = "–"
# Parts that make up a whole can miss it by this much, in percent, when they are summed.
_DUST = 1e-10
_SMALL_NUMBERS = "no one two three four five six seven eight nine ten eleven twelve"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def spelled(count: int) -> str:
    return dict(enumerate(_SMALL_NUMBERS.split())).get(count, str(count))


def number(value: Figure, digits: int = 1, sign: bool = False) -> str:
    if isinstance(value, Undefined) or not isfinite(value):
        return UNKNOWN
    # A signed figure keeps its sign however small, so that an interval shows whether it holds zero.
    return f"{value + 0.0:{'+' if sign else 'z'},.{digits}f}".replace("-", "−")


def percent(share: Figure, digits: int = 1) -> str:
    """Rounding never turns some into none, or most into all."""
    if isinstance(share, Undefined) or not isfinite(share * 100):
        return UNKNOWN
    least = 10.0**-digits
    if 0 < share * 100 <= least / 2:
        return f"<{least:.{digits}f}%"
    if 100 - least / 2 <= share * 100 < 100 - _DUST:
        return f">{100 - least:.{digits}f}%"
    return f"{number(share * 100, digits)}%"


def whole_percent(share: Figure) -> str:
    return percent(share, 0)


def between(low: Figure, high: Figure, style: str, scale: float = 1) -> str:
    if isinstance(low, Undefined) or isinstance(high, Undefined):
        return "no interval"
    return f"{low * scale:{style}} to {high * scale:{style}}".replace("-", "−")


def dollars(amount: Figure, sign: bool = False) -> str:
    if isinstance(amount, Undefined) or not isfinite(amount):
        return UNKNOWN
    digits = 2 if abs(amount) >= 0.0995 or not amount else 3 if abs(amount) >= 0.00995 else 4
    return f"{'−' if amount < 0 else '+' * sign}${abs(amount):,.{digits}f}"


def compact(amount: Figure) -> str:
    if isinstance(amount, Undefined):
        return UNKNOWN
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(amount) >= size * 0.9995:
            return f"{amount / size:.3g}{suffix}" if abs(amount) < 1e12 else f"{amount:.3g}"
    return f"{amount:.3g}"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def filtered(before: int | None) -> str:
    """Follows a count of runs, if a filter chose them from so many."""
    return f" (filtered from {counted(before, 'run')})" if before else ""
