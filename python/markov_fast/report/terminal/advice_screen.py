"""Advice, and what became of it."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding

from markov_fast._sanitize import shortened
from markov_fast.report.sentences.advised import Advised, Checked
from markov_fast.report.terminal.console import section, text
from markov_fast.report.terminal.lines import rendered
from markov_fast.report.wording import counted

_COLOURS = {"rarer": "green", "commoner": "red", "no_fall": "yellow"}


def advice_screen(advised: Advised) -> RenderableType:
    return Group(text(advised.summary, "bold"), *_sections(advised))


def _sections(advised: Advised) -> Iterator[RenderableType]:
    parts = advised.lines, advised.tools, advised.left_out
    for variant in dict.fromkeys(it.variant for part in parts for it in part):
        of = f" for {variant}" * (variant is not None)
        if lines := [it for it in advised.lines if it.variant == variant]:
            yield section(f"Lines{of}")
            for line in lines:
                # Unwrapped, so that it can be pasted.
                yield rendered([[(f"- {line.text}", "")]])
                yield _indented(line.evidence, "dim")
        if tools := [it for it in advised.tools if it.variant == variant]:
            yield section(f"Ideas for better tools{of}")
            for tool in tools:
                yield text(shortened(tool.subject, 96), "bold")
                yield _indented(tool.evidence, "dim")
                yield from (_indented(line, "green", 4) for line in tool.sketch.splitlines())
        if left_out := [it for it in advised.left_out if it.variant == variant]:
            yield section(f"Findings without a line{of}")
            for it in left_out:
                yield text(shortened(it.subject, 96))
                yield _indented(f"In {counted(it.runs, 'session')}, but {it.reason}.", "dim")


def check_screen(checked: Checked) -> RenderableType:
    parts: list[RenderableType] = []
    for line in checked.lines:
        of = f"In {line.variant}. " * (line.variant is not None)
        parts += [text(f"- {line.text}"), _indented(f"{of}Added {line.since}.", "dim")]
        parts.append(_indented(line.sentence, _COLOURS.get(line.verdict, "")))
    return Group(*parts, *(text(note, "yellow") for note in checked.notes))


def _indented(words: str, style: str, indent: int = 2) -> RenderableType:
    return Padding(text(words, style), (0, 0, 0, indent), expand=False)
