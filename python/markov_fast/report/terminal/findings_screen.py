"""Findings, each with what to change and the commands that open its examples."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from markov_fast._sanitize import shortened
from markov_fast.analysis.diagnosis.subjects import LEFT_OUT
from markov_fast.report.highlights import Highlight, short_name
from markov_fast.report.opening import Opener, quoted
from markov_fast.report.sentences.analysed import Finding, Variant
from markov_fast.report.terminal.console import WIDTH, command, section, table, text
from markov_fast.report.wording import counted, listed, percent

_MOST_TOOLS, _MOST_ALSO, _LONGEST_HANDLE = 12, 2, 100


def findings(
    points: Sequence[Highlight], opener: Opener, examples: int, names_variants: bool, full: bool
) -> Iterator[RenderableType]:
    """`examples` is how many commands to print for each."""
    for rank, point in enumerate(points, 1):
        mark, grid = f"{rank}.", Table.grid(padding=(0, 1))
        grid.add_row(Text(mark, "bold"), Group(*_account(point, names_variants, full)))
        yield grid
        for it in point.finding.examples[:examples]:
            yield command(opener.command(it.row, it.first_step, it.last_step), len(mark) + 1)
        if full and point.finding.subject != LEFT_OUT:
            name = quoted(_handle(point.finding))
            yield command(f"{opener.start_of('find')} --finding {name}", len(mark) + 1)


def _handle(found: Finding) -> str:
    """What `find --finding` knows it by."""
    return (found.subject or found.name)[:_LONGEST_HANDLE].lstrip("-")


def _account(point: Highlight, names_variants: bool, full: bool) -> Iterator[RenderableType]:
    found = point.finding
    yield text(found.title if full else shortened(found.title, WIDTH - 4), "bold")
    extent = f"Affects {point.extent}"
    if names_variants:
        also = [short_name(name) for name in point.also]
        others = listed(also) if len(also) <= _MOST_ALSO else counted(len(also), "other")
        where = short_name(point.variant) + f" (also {others})" * bool(also)
        extent = f"In {where}, it affects {point.extent}"
    line = text(f"{extent}. ", "yellow").append_text(text(found.sentence, "default"))
    # That runs which failed do worse is no news.
    if found.kind != "failure" and found.association.verdict in ("worse", full and "better"):
        line.append_text(text(f" {found.association.sentence}", "default"))
    yield line
    if full and found.examples and found.examples[0].call:
        yield text(shortened(f"The first example repeats: {found.examples[0].call}", 96), "dim")
    if not found.is_proven:
        yield text("This kind of finding is often wrong: read the examples first.", "dim")
    yield text(f"{point.fix_label} {found.remedy.text}", "green")


def every_finding(variants: Mapping[str, Variant], opener: Opener) -> Iterator[RenderableType]:
    for name, variant in variants.items():
        points = [Highlight(name, found) for found in variant.findings]
        listing = findings(points, opener, examples=3, names_variants=False, full=True)
        yield section(f"Findings for {name}", *(listing if points else [text(variant.summary)]))
        if variant.tools:
            yield section(f"Tools of {name}", _tools(variant))


def _tools(variant: Variant) -> RenderableType:
    shown = variant.tools[:_MOST_TOOLS]
    ends = [end for end in ("failed", "empty", "refused") if any(getattr(it, end) for it in shown)]
    grid = table(["program", "calls", "runs", *ends])
    for tool in shown:
        shares = (percent(getattr(tool, end) / tool.calls, 0) for end in ends)
        grid.add_row(text(tool.program), f"{tool.calls:,}", f"{tool.runs:,}", *shares)
    if others := len(variant.tools) - len(shown):
        return Group(grid, text(f"--json has the other {others:,}.", "dim"))
    return grid
