"""What a report is about, with what all its parts must agree on."""

from collections.abc import Sequence
from functools import cached_property

from markov_fast.analysis.pooling import THE_REST, busiest_states, merged_states
from markov_fast.archive.view import View
from markov_fast.chain.counts import START, Moves
from markov_fast.chain.naming import ENDS
from markov_fast.report.palette import RARE, state_colours
from markov_fast.report.privacy import without_inputs
from markov_fast.report.sentences.analysed import Variant, WordedAnalysis
from markov_fast.report.sentences.compared import WordedComparison

MOST_IN_FULL = 24


class Subject:
    """An analysis, or comparisons together with the analysis of the variants in them."""

    def __init__(
        self,
        view: View,
        analysis: WordedAnalysis,
        comparisons: Sequence[WordedComparison],
        inputs: bool = True,
    ) -> None:
        self.comparisons, self.inputs = comparisons, inputs
        compared = [name for each in comparisons for name in (each.baseline, each.candidate)]
        names = compared or analysis.variants
        if not inputs:
            analysis = without_inputs(analysis)
        self.view, self.loaded, self.seed = view, analysis.input, analysis.seed
        self.variants = {name: analysis.variants[name] for name in names}
        # Colours go by all the variants, so that all reports on them agree.
        self.busiest = busiest_states(
            view.states, *(it.counts for it in analysis.variants.values())
        )
        self.colours = {THE_REST: RARE} | state_colours(self.busiest, view.fallback)

    @cached_property
    def in_full(self) -> dict[str, Variant]:
        """The variants that get figures of their own: the largest, if there are very many."""
        ranked = sorted(self.variants, key=lambda name: -self.variants[name].events)
        kept = set(ranked[:MOST_IN_FULL])
        return {name: variant for name, variant in self.variants.items() if name in kept}

    @cached_property
    def codes(self) -> dict[str, int]:
        """The numbers by which the page's script knows states, ends and START."""
        return {name: code for code, name in enumerate((*self.view.states, *ENDS, START))}

    def grouped(self, variant: str, most: int) -> tuple[list[str], Moves]:
        """A variant's states and counts, with all but its `most` busiest states taken as one."""
        return merged_states(self.view.states, self.variants[variant].counts, most)

    @property
    def rare(self) -> int:
        """How many states share the one colour that is left."""
        return sum(self.colours[state] == RARE for state in self.busiest)
