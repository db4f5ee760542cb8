"""Warnings that point at the user's script."""

import warnings
from pathlib import Path
from sys import _getframe

from markov_fast.errors import MarkovWarning

_PACKAGE = str(Path(__file__).parents[1])
# Python's own memory of what it has shown is wiped whenever a library enters `catch_warnings`,
# as pandas does. Each such block has a list of filters of its own, and so is warned once too.
_warned_under: dict[str, object] = {}


def warn(message: str) -> None:
    level, frame = 1, _getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, MarkovWarning, stacklevel=level)


def has_warned(topic: str) -> bool:
    return _warned_under.get(topic) is warnings.filters


def warn_once(topic: str, message: str) -> None:
    if not has_warned(topic):
        warn(message)
        _warned_under[topic] = warnings.filters
