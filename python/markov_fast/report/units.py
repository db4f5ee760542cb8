"""How each compared figure is written. Any but these and the cost is a share."""

from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.report.wording import UNKNOWN, dollars, number, percent

_DIGITS = {"steps": 1, "score": 3, "thrash_score": 2}


def shown(figure: str, value: Figure) -> str:
    if figure == "cost":
        return dollars(value)
    return number(value, _DIGITS[figure]) if figure in _DIGITS else percent(value)


def shown_change(figure: str, value: Figure, unit: str = " points") -> str:
    if isinstance(value, Undefined):
        return UNKNOWN
    if figure == "cost":
        return dollars(value, sign=True)
    if figure in _DIGITS:
        return number(value, _DIGITS[figure], sign=True)
    return number(value * 100, sign=True) + unit


def shown_interval(figure: str, low: Figure, high: Figure) -> str:
    if isinstance(low, Undefined):
        return UNKNOWN
    return f"{shown_change(figure, low, '')} to {shown_change(figure, high, '')}"


def shown_p(p_value: Figure) -> str:
    if isinstance(p_value, Undefined):
        return UNKNOWN
    return "<0.001" if p_value < 0.001 else f"{p_value:.{3 if p_value < 0.1 else 2}f}"
