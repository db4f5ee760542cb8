"""Users' text, cut to size for a reader. It is masked first, since a cut could split a key."""

import re

from markov_fast._sanitize import masked, printable, shortened
from markov_fast.report.wording import counted

# Far more than is ever shown of either end.
_MASKED_AT_EACH_END = 100_000
_MASKED_FOR_A_LINE = 4000
_COLOURS = re.compile(r"\x1b\[[0-9;]{0,30}[mK]")


def one_line(text: str, width: int) -> str:
    words = masked(text[:_MASKED_FOR_A_LINE]).split()
    return shortened(printable(" ".join(words)), max(width, 2))


def lines_of(
    text: str, most_lines: int, most_characters: int, with_end: bool
) -> tuple[list[str], str, list[str]]:
    """Its start, and if it is too long a note of what is left out, and its end."""
    text = _COLOURS.sub("", text).replace("\r\n", "\n").strip("\n").rstrip()
    if len(text) > 2 * _MASKED_AT_EACH_END:
        start, end = masked(text[:_MASKED_AT_EACH_END]), masked(text[-_MASKED_AT_EACH_END:])
    else:
        text = start = end = masked(text)
    if len(text) <= most_characters and text.count("\n") < most_lines:
        return _shown(text), "", []
    # In an output, errors and totals come last, so the end gets as much room as the start.
    lines, characters = most_lines // (1 + with_end), most_characters // (1 + with_end)
    start = "\n".join(start[:characters].split("\n")[:lines])
    end = "\n".join(end[-characters:].split("\n")[-lines:]) if with_end else ""
    left_out = counted(len(text) - len(start) - len(end), "character")
    whole_lines = text.count("\n") - start.count("\n") - end.count("\n") - with_end
    if whole_lines > 0:
        left_out = f"{counted(whole_lines, 'line')}, {left_out}"
    return _shown(start), f"… cut: {left_out} left out …", _shown(end)


def _shown(text: str) -> list[str]:
    return [printable(line.expandtabs(4)).rstrip() for line in text.split("\n")] if text else []
