"""A difference in cost, by source."""

from collections.abc import Iterator

from rich.console import RenderableType

from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
from markov_fast.report.sentences.cost_gap import source_rows
from markov_fast.report.terminal.console import section, table, text


def cost_gap_section(comparison: ComparisonFacts) -> Iterator[RenderableType]:
    """Nothing, unless both sides can be itemised."""
    if not (gap := comparison.cost_gap) or not gap.by_source:
        return
    grid = table(["source", "baseline", "candidate", "change", "interval"])
    for name, *cells in source_rows(comparison):
        grid.add_row(text(name), *cells, style="bold" if name == "total" else None)
    note = f"{'estimated ' * gap.has_estimates}dollars a run, by source"
    yield section("Where the money went", grid, note=note)
