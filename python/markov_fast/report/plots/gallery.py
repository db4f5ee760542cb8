"""Every figure, by name."""

from markov_fast.chain.counts import choose_variant
from markov_fast.errors import InputError
from markov_fast.report.plots import diagram, flow, heatmaps, steps, svg, whiskers
from markov_fast.report.subject import Subject

_OF_VARIANT = {
    "heatmap": heatmaps.heatmap,
    "diagram": diagram.diagram,
    "flow": flow.flow,
    "amplification": whiskers.amplification,
    "loops": steps.loops,
    "budget": steps.budget,
}
_OF_PAIR = {
    "difference": heatmaps.difference,
    "waterfall": steps.waterfall,
    "budget": steps.budget_of_pair,
}


def draw(
    subject: Subject, name: str, variant: str | None = None, narrow: bool = False
) -> svg.Drawing:
    """For a figure of a comparison, `variant` names the candidate."""
    pairs = {each.candidate: each for each in subject.comparisons}
    width = svg.NARROW if narrow else svg.FULL if name in ("variants", "flow") else svg.HALF
    if name == "variants":
        return whiskers.side_by_side(subject, width)
    is_own = name in _OF_VARIANT and variant in subject.variants and variant not in pairs
    if pairs and name in _OF_PAIR and not is_own:
        return _OF_PAIR[name](subject, pairs[choose_variant(variant, tuple(pairs))], width)
    if name in _OF_VARIANT:
        return _OF_VARIANT[name](subject, choose_variant(variant, tuple(subject.variants)), width)
    names = dict.fromkeys(["variants", *_OF_VARIANT, *(_OF_PAIR if pairs else ())])
    raise InputError(f"there is no figure {name!r} here. Choose from {', '.join(names)}.")
