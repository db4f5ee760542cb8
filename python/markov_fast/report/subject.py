"""What a report is about, with what all its parts must agree on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from markov_fast.analysis.comparison.result import Comparison
from markov_fast.analysis.pooling import THE_REST
from markov_fast.analysis.result import Analysis, Variant
from markov_fast.chain.counts import START, Table
from markov_fast.chain.labels import ENDS
from markov_fast.report.palette import RARE, state_colours
from markov_fast.report.privacy import without_inputs

MOST_IN_FULL = 24


class Subject:
    """An analysis, or comparisons together with the analysis of the variants in them."""

    def __init__(
        self, analysis: Analysis, comparisons: Sequence[Comparison] = (), inputs: bool = True
    ) -> None:
        self.comparisons, self.inputs = comparisons, inputs
        compared = [name for each in comparisons for name in (each.baseline, each.candidate)]
        names = compared or analysis.variants
        if not inputs:
            analysis = without_inputs(analysis)
        self.archive, self.loaded, self.seed = analysis._archive, analysis.input, analysis.seed
        self.variants = {name: analysis.variants[name] for name in names}
        # Colours go by the whole archive, so that all reports on it agree.
        steps: Counter[str] = Counter()
        for variant in analysis.variants.values():
            steps.update({state: sum(row.values()) for state, row in variant.counts.items()})
        visited = [state for state in self.archive.states if steps[state]]
        self.busiest = sorted(visited, key=lambda state: -steps[state])
        self.colours = {THE_REST: RARE} | state_colours(self.busiest, self.archive._fallback)

    @cached_property
    def in_full(self) -> dict[str, Variant]:
        """The variants that get figures of their own: the largest, if there are very many."""
        ranked = sorted(self.variants, key=lambda name: -self.variants[name].events)
        kept = set(ranked[:MOST_IN_FULL])
        return {name: variant for name, variant in self.variants.items() if name in kept}

    @cached_property
    def codes(self) -> dict[str, int]:
        """The numbers by which the page's script knows states, ends and START."""
        return {name: code for code, name in enumerate((*self.archive.states, *ENDS, START))}

    def grouped(self, variant: str, most: int) -> tuple[list[str], Table]:
        """A variant's states and counts, with all but its `most` busiest states taken as one."""
        counts = self.variants[variant].counts
        visited = [state for state in self.archive.states if any(counts.get(state, {}).values())]
        ranked = sorted(visited, key=lambda state: -sum(counts[state].values()))
        rest = set(ranked[most:] if len(ranked) > most + 1 else ())
        table: Table = {}
        for source, row in counts.items():
            for target, count in row.items():
                if count:
                    into = table.setdefault(THE_REST if source in rest else source, {})
                    key = THE_REST if target in rest else target
                    into[key] = into.get(key, 0) + count
        return [state for state in visited if state not in rest] + [THE_REST] * bool(rest), table

    @property
    def rare(self) -> int:
        """How many states share the one colour that is left."""
        return sum(self.colours[state] == RARE for state in self.busiest)
