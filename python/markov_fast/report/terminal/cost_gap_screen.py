"""A difference in cost, by source."""

from collections.abc import Iterator

from rich.console import RenderableType

from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
from markov_fast.report.sentences.cost_gap import cost_mark, source_rows
from markov_fast.report.terminal.console import section, table, text


def cost_gap_section(comparison: ComparisonFacts) -> Iterator[RenderableType]:
    """Nothing, unless both sides can be itemised."""
    if not (rows := source_rows(comparison)):
        return
    grid = table(["source", "baseline", "candidate", "change", "interval"])
    for name, *cells in rows:
        grid.add_row(text(name), *cells, style="bold" if name == "total" else None)
    note = f"dollars per run, by source{cost_mark([comparison])}"
    yield section("Where the money went", grid, note=note)
