"""A bill: the total, what it bought, what to change, and then the other ways to divide it."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from markov_fast.analysis.cost.bill import NO_STEP, UNKNOWN
from markov_fast.report.privacy import safe
from markov_fast.report.sentences.cost_findings import CostFinding
from markov_fast.report.sentences.costed import WordedCost
from markov_fast.report.sentences.prices import SOURCE_MEANINGS, SOURCE_NAMES
from markov_fast.report.terminal.console import bullets, command, section, table, text
from markov_fast.report.terminal.time_screen import time_section
from markov_fast.report.wording import counted, dollars, filtered, whole_percent

_FEW = 3
_LONGEST_NAME = 44


def cost_screen(
    cost: WordedCost, read: Sequence[str], filtered_from: int | None, full: bool
) -> Group:
    """`read` are the notes made in reading."""
    headline = f"{cost.summary.removesuffix('.')}{filtered(filtered_from)}."
    parts: list[RenderableType] = [text(headline, "bold")]
    if cost.extent:
        parts.append(text(cost.extent))
    if notes := [*cost.notes, *(read if full else ())]:
        parts.append(bullets(text(note, "dim") for note in notes))
    if cost.total_usd:
        parts.append(section("What the money bought", _sources(cost)))
        if cost.findings:
            parts.append(section("What to change", *_findings(cost, full)))
        parts.extend(_tables(cost) if full else [section("Other breakdowns", _lines(cost))])
        parts.append(section("Most expensive runs", *_dearest(cost, full)))
    parts.append(time_section(cost.time, full))
    if cost.total_usd and not full:
        parts.extend(
            [Text(), text("--full prints every table and finding; --html draws them.", "dim")]
        )
    return Group(*parts)


def _cells(usd: float, cost: WordedCost) -> tuple[str, str]:
    return dollars(usd), whole_percent(usd / (cost.total_usd or 1))


def _sources(cost: WordedCost) -> Table:
    grid = Table.grid(padding=(0, 2))
    for justify in ("left", "right", "right", "left"):
        grid.add_column(justify=justify, overflow="fold")
    for source, usd in sorted(cost.by_source.items(), key=lambda entry: -entry[1]):
        if usd:
            grid.add_row(
                SOURCE_NAMES[source], *_cells(usd, cost), text(SOURCE_MEANINGS[source], "dim")
            )
        for program, part in [*cost.by_program.items()][: _FEW * (source == "tool_results")]:
            grid.add_row(
                text(f"  {safe(program, _LONGEST_NAME - 10)}"), *_cells(part, cost), style="dim"
            )
    return grid


def _findings(cost: WordedCost, full: bool) -> Iterator[RenderableType]:
    shown = cost.findings if full else cost.best_findings(_FEW)
    for rank, finding in enumerate(shown, 1):
        yield from _finding(rank, finding, full)
    if rest := len(cost.findings) - len(shown):
        yield text(f"And {counted(rest, 'smaller finding')}.", "dim")


def _finding(rank: int, finding: CostFinding, full: bool) -> Iterator[RenderableType]:
    yield text(f"{rank}. {finding.title}: {finding.stake}", "bold")
    words = [finding.sentence, finding.remedy, finding.assumption * full]
    yield Padding(text(" ".join(filter(None, words))), (0, 0, 0, 3), expand=False)
    for example in finding.examples[: None if full else 1]:
        yield command(example.command, indent=3)


def _lines(cost: WordedCost) -> Table:
    """Each breakdown on a line, with its largest parts."""

    def largest(parts: Mapping[str, float], most: int = _FEW) -> str:
        ranked = sorted(parts.items(), key=lambda entry: -entry[1])
        named = [f"{safe(name, _LONGEST_NAME)} {dollars(usd)}" for name, usd in ranked[:most]]
        if rest := [usd for _, usd in ranked[most:]]:
            named.append(f"{len(rest):,} more {dollars(sum(rest))}")
        return ", ".join(named)

    grid = Table.grid(padding=(0, 2))
    named = cost.breakdowns() | ({"day": cost.by_day} if set(cost.by_day) - {UNKNOWN} else {})
    for name, parts in named.items():
        grid.add_row(
            name, text(largest(parts, 5 if name == "variant" and len(parts) <= 5 else _FEW))
        )
    states = [state for state in cost.by_state if state != NO_STEP][:_FEW]
    visits = (
        f"{it} {dollars(cost.by_state[it])} ({dollars(cost.per_visit[it])} per step)"
        for it in states
    )
    if states:
        grid.add_row("state", text(", ".join(visits)))
    return grid


def _tables(cost: WordedCost) -> Iterator[RenderableType]:
    named = {"program": cost.by_program, **cost.breakdowns(), "day": cost.by_day}
    for name, parts in (named | {"state": cost.by_state}).items():
        grid = table([name, "cost", "share", *["per step"] * (name == "state")])
        for part, usd in parts.items():
            visit = [dollars(cost.per_visit[part])] if name == "state" and part != NO_STEP else []
            grid.add_row(text(part), *_cells(usd, cost), *visit)
        if parts:
            note = {"program": "its results, in all turns", "day": "in UTC"}.get(name, "")
            yield section(f"By {name}", grid, note=note)


def _dearest(cost: WordedCost, full: bool) -> Iterator[RenderableType]:
    for run in cost.dearest_runs[: None if full else _FEW]:
        source = f"{SOURCE_NAMES[run.largest_source]} {dollars(run.largest_source_usd)}"
        words = [dollars(run.cost_usd) + " estimated" * run.is_estimate, counted(run.steps, "step")]
        where = cost.place_of(run)
        yield text(", ".join([*words, source, *([safe(where, _LONGEST_NAME)] if where else [])]))
        yield command(run.command, indent=3)
