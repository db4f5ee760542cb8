"""An analysis."""

from rich.console import Group, RenderableType

from markov_fast.analysis.result import Analysis
from markov_fast.analysis.wording import listed
from markov_fast.report.terminal.console import section, text
from markov_fast.report.terminal.diagnosis import diagnosis_view
from markov_fast.report.terminal.loaded import loaded_view
from markov_fast.report.terminal.matrix import MatrixView
from markov_fast.report.terminal.variants import variants_view

_MOST_MATRICES = 6


def analysis_view(analysis: Analysis) -> Group:
    variants = analysis.variants
    parts: list[RenderableType] = [loaded_view(analysis.input)]
    if not variants:
        return Group(*parts)
    parts.append(section("Variants", variants_view(variants), note="with 95% intervals"))
    if alone := [name for name, m in variants.items() if m.resampled == "runs" and m.runs > 1]:
        caveat = f"One task only for {listed(alone)}: runs were resampled, so the intervals hold "
        parts.append(text(caveat + "for that task only.", "yellow"))
    parts.append(diagnosis_view(variants))
    largest = set(sorted(variants, key=lambda name: -variants[name].events)[:_MOST_MATRICES])
    for name, metrics in variants.items():
        if name in largest:
            note = "% of steps that go from the row to the column"
            parts.append(section(f"Fingerprint of {name}", MatrixView(metrics), note=note))
    if len(variants) > len(largest):
        parts.append(
            text(f"--json has the other {len(variants) - len(largest):,} matrices.", "dim")
        )
    return Group(*parts)
