"""An analysis."""

from collections.abc import Callable, Iterator, Mapping

from rich.console import Group, RenderableType
from rich.text import Text

from markov_fast.analysis.metrics import Amount, Metrics
from markov_fast.analysis.plain_data import Figure
from markov_fast.report.highlights import highlights
from markov_fast.report.opening import Opener
from markov_fast.report.sentences.analysed import NO_OUTPUTS, Variant, WordedAnalysis
from markov_fast.report.sentences.prices import estimate_mark
from markov_fast.report.tabulation import Readout, precise
from markov_fast.report.terminal.console import WIDTH, as_text, section, table, text
from markov_fast.report.terminal.diagnosis_screen import diagnosis_screen
from markov_fast.report.terminal.findings_screen import findings
from markov_fast.report.terminal.input_screen import input_screen
from markov_fast.report.terminal.matrix_screen import MatrixScreen
from markov_fast.report.wording import UNKNOWN, compact, counted, dollars, listed, number, percent

_MOST_MATRICES, _SIDE_BY_SIDE = 6, 3
# For two variants. Each further one may add a line.
_MOST_LINES = 60
_NONE = "0"
# The usual widths of a figure with its interval, and of the longest label.
_CELL, _LABEL = 20, 23
_MAIN = ("runs / tasks", "steps per run", "success", "stopped by a limit", "cost per run")


def analysis_screen(analysis: WordedAnalysis, opener: Opener, full: bool = False) -> Group:
    variants = analysis.variants
    parts: list[RenderableType] = [input_screen(analysis.input, full=full)]
    if not variants:
        return Group(*parts)
    parts.append(section("Variants", _variants(variants, full), note="with 95% intervals"))
    if alone := [name for name, m in variants.items() if m.resampled == "runs" and m.runs > 1]:
        caveat = f"One task only for {listed(alone)}: runs were resampled, so the intervals hold "
        parts.append(text(caveat + "for that task only.", "yellow"))
    if full or len(variants) <= _SIDE_BY_SIDE:
        for name, variant in variants.items():
            if variant.why_failed:
                parts.append(text(f"{name}: " * (len(variants) > 1) + variant.why_failed))
    caveats = [text(words, "dim") for words in _caveats(analysis, opener, full)]
    if full:
        return Group(*parts, diagnosis_screen(variants, opener), *caveats, *_matrices(variants))
    return _shortest(parts, variants, opener, caveats)


def _caveats(analysis: WordedAnalysis, opener: Opener, full: bool) -> Iterator[str]:
    if NO_OUTPUTS in analysis.input.notes and not full:
        yield NO_OUTPUTS
    elif NO_OUTPUTS not in analysis.input.notes and _lacks_details(analysis):
        yield "The text of calls was not kept, so no error, tool or routine can be named."
    if opener.caveat and any(it.findings for it in analysis.variants.values()):
        yield opener.caveat


def _lacks_details(analysis: WordedAnalysis) -> bool:
    return analysis.input.events > 0 and not any(it.tools for it in analysis.variants.values())


def _shortest(
    opening: list[RenderableType],
    variants: Mapping[str, Variant],
    opener: Opener,
    caveats: list[Text],
) -> Group:
    """With as many examples as fit on the screen."""
    points = highlights(variants)
    nothing = min(variants.values(), key=lambda it: (not it.findings, len(it.summary))).summary
    room = _MOST_LINES + max(len(variants) - 2, 0)
    for examples, most in (*((n, len(points)) for n in (3, 2, 1)), (1, 4), (1, 3), (1, 2), (1, 1)):
        listing = findings(points[:most], opener, examples, len(variants) > 1, full=False)
        found = section("Findings", *(listing if points else [text(nothing)]))
        screen = Group(*opening, found, Text(), *caveats, _more(variants, len(points[:most])))
        if as_text(screen).count("\n") < room:
            break
    return screen


def _more(variants: Mapping[str, Variant], shown: int) -> Text:
    hidden = sum(len(it.findings) for it in variants.values()) - shown
    rest = counted(hidden, "more finding") + ", " if hidden else ""
    more = text(f"--full shows {rest}tools, signals and loops.", "dim")
    if any(it.cost_usd.mean for it in variants.values()):
        more.append(" `markov-fast cost` itemises the cost.")
    return more


def _matrices(variants: Mapping[str, Variant]) -> list[RenderableType]:
    parts: list[RenderableType] = []
    largest = set(sorted(variants, key=lambda name: -variants[name].events)[:_MOST_MATRICES])
    for name, metrics in variants.items():
        if name in largest:
            note = "% of steps that go from the row to the column"
            parts.append(section(f"Fingerprint of {name}", MatrixScreen(metrics), note=note))
    if others := len(variants) - len(largest):
        parts.append(text(f"--json has the other {others:,} matrices.", "dim"))
    return parts


def _variants(variants: Mapping[str, Metrics], full: bool) -> RenderableType:
    """A few variants get a column each, with every figure. Many get a row each, with fewer."""
    if len(variants) > (2 if full else 1) * _SIDE_BY_SIDE or not (full or _names_fit(variants)):
        return _overview(variants)
    names = list(variants)
    width = 2 if len(names) == 4 else _SIDE_BY_SIDE
    parts: list[RenderableType] = []
    for first in range(0, len(names), width):
        chosen = {name: variants[name] for name in names[first : first + width]}
        parts += [Text(), _side_by_side(chosen, full)]
    return Group(*parts[1:])


def _names_fit(variants: Mapping[str, Metrics]) -> bool:
    """As the headers of columns, where a long one would break in the middle of a word."""
    return len(variants) < 2 or sum(max(len(it), _CELL) + 2 for it in variants) <= WIDTH - _LABEL


def _side_by_side(variants: Mapping[str, Metrics], full: bool) -> RenderableType:
    grid = table(["", *variants], left=1 + len(variants))
    grid.columns[0].no_wrap = True
    columns = _columns(variants)
    for label in columns[0]:
        cells = [column[label] for column in columns]
        if (full or label.startswith(_MAIN)) and any(
            cell.plain not in (UNKNOWN, _NONE) for cell in cells
        ):
            grid.add_row(text(label), *cells)
    return grid


def _overview(variants: Mapping[str, Metrics]) -> RenderableType:
    rows = dict(zip(variants, _columns(variants), strict=True))
    labels = [
        label
        for label in next(iter(rows.values()))
        if label.startswith(("steps per run", "success", "cost per run"))
        and any(figures[label].plain not in (UNKNOWN, _NONE) for figures in rows.values())
    ]
    grid = table(["variant", "runs", *labels], left=5)
    for column in grid.columns[1:]:
        column.no_wrap = True
    for name, metrics in variants.items():
        grid.add_row(text(name), f"{metrics.runs:,}", *(rows[name][label] for label in labels))
    return grid


def _columns(variants: Mapping[str, Metrics]) -> list[dict[str, Text]]:
    is_all_estimated = all(it.estimated_cost_runs == it.cost_usd.runs for it in variants.values())
    return [dict(_figures(metrics, is_all_estimated)) for metrics in variants.values()]


def _figures(metrics: Metrics, is_all_estimated: bool) -> Iterator[tuple[str, Text]]:
    def estimate(key: str, value: Figure, show: Callable[[Figure], str]) -> Text:
        if value == 0 and key not in ("expected_steps", "p_success", "score"):
            return Text(_NONE)
        return Text(show(value)).append(Readout.of(metrics, key, value, show).bracketed, "dim")

    def amount(key: str, show: Callable[[Figure], str]) -> Text:
        known: Amount = getattr(metrics, key)
        cell = estimate(key, known.mean, show)
        return cell.append(f" n={known.runs:,}" * (0 < known.runs < metrics.runs), "dim")

    yield "runs / tasks", Text(f"{metrics.runs:,} / {metrics.tasks:,}")
    yield "steps per run", estimate("expected_steps", metrics.expected_steps, number)
    lengths = (metrics.length[key] for key in ("median", "p95", "max"))
    yield "median / p95 / max", Text(" / ".join(number(length, 0) for length in lengths))
    yield "success", estimate("p_success", metrics.p_success, percent)
    ends = " / ".join(percent(share, 0).rstrip("%") for share in metrics.ends.values())
    yield "pass/fail/limit/unknown", Text(f"{ends}%")
    yield "stopped by a limit", estimate("limit_share", metrics.limit_share, percent)
    last = metrics.tries[-1] if metrics.tries else None
    repeats = last and f"{percent(last.pass_at_k, 0)} / {percent(last.pass_all_k, 0)}, k={last.k}"
    yield "pass@k / pass^k", Text(repeats or UNKNOWN)
    yield "score", amount("score", precise)
    yield "thrash score", estimate("thrash_score", metrics.thrash_score, precise)
    for name, share in metrics.clusters.items():
        yield f"{name} steps", estimate(f"clusters.{name}", share, percent)
    mark = estimate_mark(metrics.estimated_cost_runs, metrics.cost_usd.runs)
    cost = amount("cost_usd", dollars).append(mark * (not is_all_estimated), "dim")
    yield "cost per run" + ", estimated" * is_all_estimated, cost
    tokens = [compact(known.mean) for known in (metrics.input_tokens, metrics.output_tokens)]
    yield "tokens in / out", Text(" / ".join(tokens) if set(tokens) != {UNKNOWN} else UNKNOWN)
    rarities = {"empty runs": metrics.empty_runs, "sub-agent steps": metrics.subagent_steps}
    for label, count in rarities.items():
        yield label, Text(f"{count:,}" if count else UNKNOWN)
