"""The tasks that a candidate gained and lost."""

from collections.abc import Iterator

from rich.console import RenderableType

from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
from markov_fast.report.opening import Opener
from markov_fast.report.sentences.flipped import cause_lines, directions, noise, tally
from markov_fast.report.terminal.console import bullets, command, section, text

_FEW_ENOUGH_FOR_ALL, _MOST_OF_A_CAUSE = 12, 2


def flips_section(
    comparison: ComparisonFacts, opener: Opener, full: bool = False
) -> Iterator[RenderableType]:
    found = comparison.flipped
    if not found.causes and not found.reruns:
        return
    parts: list[RenderableType] = []
    ways, is_cut = list(directions(comparison)), False
    for way in ways:
        sizes = list(map(len, way.by_cause.values()))
        most = None if full or sum(sizes) <= _FEW_ENOUGH_FOR_ALL else _MOST_OF_A_CAUSE
        is_cut |= most is not None and max(sizes) > most
        parts += [text(way.title), bullets(cause_lines(way, most))]
    if found.reruns or full:
        parts.append(text(noise(found), "dim"))
    if ways:
        task = next(iter(ways[0].by_cause.values()))[0].task
        parts.append(text("--full lists them all. " * is_cut + "To see both runs of one:", "dim"))
        parts.append(command(opener.side_by_side(task, comparison.baseline, comparison.candidate)))
    yield section("Tasks that flipped", *parts, note=tally(found))
