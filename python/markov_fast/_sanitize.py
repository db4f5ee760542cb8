"""Users' text, made safe to show. The core knows the shapes of secrets.

Text leaves by four doors, and each masks and escapes by itself: errors and warnings (`errors.py`),
a command's output (`cli/output.py`), a page's templates, and a written table (`cli/runs_file.py`).
"""

import re
from collections.abc import Mapping
from typing import Any

from markov_fast import _core

# Control characters, line and paragraph separators, and the marks that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
MASK = "[masked]"


def printable(text: str) -> str:
    """On one line, with each character that a terminal would act on written as its escape."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def masked(text: str, *, keeps_ids: bool = False) -> str:
    """Without what looks like a key, a token or a password.

    `keeps_ids` spares a word that only looks random, since in data a program may need it.
    """
    try:
        return _core.masked(text, keeps_ids) or text
    except UnicodeEncodeError:
        return _core.masked(text.encode(errors="backslashreplace").decode(), keeps_ids) or text


def safe_lines(text: str, *, keeps_ids: bool = False) -> str:
    """Masked, and with no control character but the ends of its lines."""
    return "\n".join(map(printable, masked(text, keeps_ids=keeps_ids).split("\n")))


def masked_data(data: Any) -> Any:
    """Plain data with every text masked. Keys that come to look alike are numbered."""
    if isinstance(data, str):
        return masked(data, keeps_ids=True)
    if isinstance(data, list | tuple):
        return [masked_data(part) for part in data]
    if not isinstance(data, Mapping):
        return data
    shown: dict[Any, Any] = {}
    for key, part in data.items():
        if (name := masked_data(key)) in shown:
            name = f"{name} ({len(shown) + 1})"
        shown[name] = masked_data(part)
    return shown


def shortened(text: str, width: int) -> str:
    """Masked first, since no shape would tell a key that is cut short."""
    return cut(masked(text), width)


def cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def quotable(text: str) -> str:
    """A call, an error or a cell for a message, unless the command has `--no-inputs`."""
    return text if _core.is_quoting() else "…"
