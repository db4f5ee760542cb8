"""The episodes that a search found."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from markov_fast._sanitize import masked, shortened
from markov_fast.analysis.find import Side, sketch, spread
from markov_fast.report.sentences.found import Found
from markov_fast.report.terminal.console import WIDTH, bullets, command, section, table, text
from markov_fast.report.wording import UNKNOWN, whole_percent

_MOST_STRETCHES = 12
# More than is shown, so that a key which the cut splits can still be masked.
_MASKED_CHARS = 1000
_CAVEAT = "A gap between the rates is no proof of a cause: longer runs hold more of everything."


def find_screen(found: Found, most: int, inputs: bool = True) -> Group:
    parts: list[RenderableType] = [text(found.headline, "bold")]
    if notes := list(found.notes()):
        parts.append(bullets(notes))
    if not (total := found.matches.runs.size):
        return Group(*parts)
    parts += [Text(), *_counts(found)]
    shown = spread(found.view, found.matches, most)
    episodes = [
        part
        for episode in zip(*(column.tolist() for column in shown), strict=True)
        for part in _episode(found, episode, inputs)
    ]
    if episodes:
        note = f"{most:,} of {total:,}; --top N lists more, --json and --out all" * (most < total)
        parts.append(section("Runs" if found.are_runs else "Episodes", *episodes[1:], note=note))
        parts += [text(caveat, "dim") for caveat in [found.opener.caveat] if caveat]
    return Group(*parts)


def _counts(found: Found) -> Iterator[RenderableType]:
    has_verdicts = bool(found.view.runs.judged.any())
    headers = ["runs", "passed"]
    if not found.are_runs:
        headers = ["episodes", "in runs", "passed with", "passed without"]
    grid = table(["variant", *headers[: None if has_verdicts else len(headers) // 2]])
    for name, it in found.variants.items():
        cells = [f"{it.runs:,}", _rate(it.with_)]
        if not found.are_runs:
            some = f"{it.with_.runs:,} of {it.runs:,}"
            cells = [f"{it.episodes:,}", some, _rate(it.with_), _rate(it.without)]
        grid.add_row(text(name), *cells[: len(grid.columns) - 1])
    yield grid
    if has_verdicts and not found.are_runs:
        yield text(_CAVEAT, "dim")


def _rate(side: Side) -> str:
    if not side.judged:
        return UNKNOWN
    return f"{whole_percent(side.pass_rate)} ({side.passed:,}/{side.judged:,})"


def _episode(found: Found, episode: Sequence[int], inputs: bool) -> Iterator[RenderableType]:
    (run, first, last), view = episode, found.view
    run_id, task = view.core.names_of(run)
    steps = f"step {first}" if first == last else f"steps {first}-{last}"
    verdict = ("passed" if view.runs.passed[run] else "failed") * bool(view.runs.judged[run])
    variant = view.archive.variants[view.runs.variant[run]]
    facts = steps if first else "no steps", variant, verdict and f"run {verdict}"
    yield Text()
    yield Text.assemble(text(task or run_id, "bold"), text("  " + " · ".join(filter(None, facts))))
    made = sketch(view, run, first, last)
    lines = [text(_path(made.states))] * bool(made.states)
    if made.call and inputs and not found.are_runs:
        step, tool, input, error = made.call
        call = input if input.startswith(tool) else f"{tool} {input}"
        lines += [text(_line(f"{step}: {call}"))] * bool(call.strip())
        lines += [text(_line(error), "red")] * bool(error)
    yield from (Padding(line, (0, 0, 0, 2), expand=False) for line in lines)
    yield command(found.command(run, first, last))


def _path(states: Sequence[tuple[str, bool]]) -> str:
    words = []
    for (state, failed), steps in groupby(states):
        count = sum(1 for _ in steps)
        words.append(state + "!" * failed + f"×{count}" * (count > 1))
    if len(words) > _MOST_STRETCHES:
        words[_MOST_STRETCHES // 2 : -_MOST_STRETCHES // 2] = ["…"]
    return " ".join(words)


def _line(words: str) -> str:
    return shortened(" ".join(masked(words[:_MASKED_CHARS]).split()), WIDTH - 2)
