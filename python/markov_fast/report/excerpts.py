"""Users' text, cut to size for a reader. It is masked first, since a cut could split a key."""

import re

from markov_fast._sanitize import cut, masked, printable
from markov_fast.report.wording import counted

_COLOURS = re.compile(r"\x1b\[[0-9;]{0,30}[mK]")


def one_line(text: str, width: int) -> str:
    width = max(width, 2)
    words = " ".join(masked(text).split(maxsplit=width)[:width])
    return cut(printable(words[: width + 1]), width)


def lines_of(
    text: str, most_lines: int, most_characters: int, with_end: bool
) -> tuple[list[str], str, list[str]]:
    """Its start, and if it is too long a note of what is left out, and its end."""
    text = masked(_COLOURS.sub("", text).replace("\r\n", "\n").strip("\n").rstrip())
    if len(text) <= most_characters and text.count("\n") < most_lines:
        return _shown(text), "", []
    # In an output, errors and totals come last, so the end gets as much room as the start.
    lines, characters = most_lines // (1 + with_end), most_characters // (1 + with_end)
    start = "\n".join(text[:characters].split("\n")[:lines])
    end = "\n".join(text[-characters:].split("\n")[-lines:]) if with_end else ""
    left_out = counted(len(text) - len(start) - len(end), "character")
    whole_lines = text.count("\n") - start.count("\n") - end.count("\n") - with_end
    if whole_lines > 0:
        left_out = f"{counted(whole_lines, 'line')}, {left_out}"
    return _shown(start), f"… cut: {left_out} left out …", _shown(end)


def _shown(text: str) -> list[str]:
    return [printable(line.expandtabs(4)).rstrip() for line in text.split("\n")] if text else []
