"""A router, its decisions and its evaluation, for the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType

from markov_fast._sanitize import shortened
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.report.terminal.console import bullets, section, table, text
from markov_fast.router.decision import explanation

if TYPE_CHECKING:
    from markov_fast._core import _Intake
    from markov_fast.analysis.intervals import Estimate
    from markov_fast.router.calibration import Calibration
    from markov_fast.router.scorecard import Context, Scorecard

_MOST_ROWS = 8
_MOST_CELLS = 40


def _percent(share: Figure) -> str:
    return "–" if isinstance(share, Undefined) else f"{share:.1%}"


def _estimate(estimate: Estimate) -> str:
    if isinstance(estimate.low, Undefined):
        return _percent(estimate.value)
    return f"{_percent(estimate.value)} ({_percent(estimate.low)} to {_percent(estimate.high)})"


def _listing(
    title: str,
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    left: int = 1,
    most: int = _MOST_ROWS,
    note: str = "",
) -> Group:
    """A section with the first rows of a table; nothing if it has none."""
    rows = list(rows)
    grid = table(headers, left=left)
    for row in rows[:most]:
        cells = ("–" if it is None else f"{it:,}" if isinstance(it, int) else it for it in row)
        grid.add_row(*(text(str(cell)) for cell in cells))
    rest = [text(f"and {len(rows) - most:,} more in --json", "dim")] if len(rows) > most else []
    return section(title, grid, *rest, note=note) if rows else Group()


def decision_view(decision: Mapping[str, Any]) -> RenderableType:
    rows = (
        (it["destination"], f"{it['score']:.3f}", it["count"], it["support"], it["denominator"])
        for it in decision["ranked"]
    )
    note = f"table: {decision['table']}"
    if decision["in_scope"] is not None:
        note += f"; counts give the prior; in scope: {decision['in_scope']:.0%}"
    headers = ["Destination", "Score", "Count", "Support", "Denominator"]
    nearest = (
        (shortened(" ".join(it["text"].split()), 60), it["destination"], f"{it['similarity']:.2f}")
        for it in decision["nearest"]
    )
    return Group(
        text(explanation(decision), "bold green" if decision["direct"] else "bold yellow"),
        _listing("Ranking", headers, rows, note=note),
        _listing("Nearest examples", ["Text", "Destination", "Similarity"], nearest, left=2),
    )


def _lessons_view(title: str, lessons: Mapping[str, Any], summary: Mapping[str, Any]) -> Group:
    def verdict(cell: Mapping[str, Any]) -> str:
        if cell["support"] < summary["min_support"]:
            return "low support"
        return "yes" if cell["score"] >= summary["threshold"] else "low score"

    destinations = (
        (it["name"], ", ".join(it["words"]) or None, it["texts"], it["categorised"])
        for it in lessons["destinations"]
    )
    categories = (
        (
            cell["category"],
            cell["destination"],
            verdict(cell),
            f"{cell['score']:.3f}",
            *(cell[key] for key in ("count", "support", "denominator")),
        )
        for cell in sorted(lessons["cells"], key=lambda cell: -cell["support"])
        if cell["previous"] is None
    )
    if not any(it["texts"] or it["categorised"] for it in lessons["destinations"]):
        return Group()
    taught = ["Destination", "Typical words", "Texts", "Categorised"]
    counted = ["Category", "Best", "Passes", "Score", "Count", "Support", "Denominator"]
    return Group(
        _listing(title, taught, destinations, left=2, most=_MOST_CELLS),
        _listing(f"{title} by category", counted, categories, left=3, most=_MOST_CELLS),
    )


def router_view(summary: Mapping[str, Any]) -> RenderableType:
    def subject(it: Mapping[str, Any]) -> str:
        after = f" after {it['previous']}" if it["previous"] else ""
        return f"{it['category']}{after}" if it["word"] is None else f"the word “{it['word']}”"

    def side(it: Mapping[str, Any], source: str) -> str:
        counts = it[f"{source}_counts"]
        return f"{it[source]} ({counts[it[source]]:,} of {sum(counts.values()):,})"

    disputes = (
        (subject(it), side(it, "reviewed"), side(it, "history")) for it in summary["disagreements"]
    )
    heading = (
        f"{len(summary['destinations']):,} destination(s); routes at a score of "
        f"{summary['threshold']:.3g} and a support of {summary['min_support']:,}, else to "
        f"{summary['fallback'] or 'nobody'}."
    )
    if encoder := summary["encoder"]:
        heading += (
            f" It keeps {encoder['examples']:,} example(s), encoded by "
            f"{encoder['model'] or 'a function'}."
        )
    history = "History" if summary["use_history"] else "History (not used to route)"
    headers = ["Where", "Reviews say", "The coordinator chose"]
    return Group(
        text(heading, "bold"),
        _lessons_view("Reviewed outcomes", summary["reviewed"], summary),
        _lessons_view(history, summary["history"], summary),
        _listing("Disagreements", headers, disputes, left=3, most=_MOST_CELLS),
    )


def _method(folds: int | None) -> str:
    return "held out" if folds is None else f"in {folds} folds of whole conversations"


def fit_view(
    path: str, destinations: int, intake: _Intake, calibration: Calibration | None
) -> RenderableType:
    notes = [f"Read {theirs} as {ours}." for ours, theirs in intake["columns"].items()]
    if intake["out_of_scope"]:
        notes.append(f"{intake['out_of_scope']:,} out-of-scope request(s) were not learned.")
    if calibration is not None:
        refused = calibration.out_of_scope_refused
        notes.append(
            f"Threshold {calibration.threshold:.3f}: of {calibration.requests:,} requests "
            f"{_method(calibration.folds)}, it routes {_percent(calibration.coverage)} of those "
            f"in scope, with {_estimate(calibration.accuracy)} of routes right"
            + ("." if isinstance(refused, Undefined) else f", and refuses {refused:.1%} of others.")
        )
    heading = (
        f"Saved {path}: {destinations:,} destination(s) from {intake['reviewed']:,} reviewed "
        f"outcome(s) and {intake['history']:,} of history."
    )
    return Group(text(heading, "bold"), bullets(notes))


def _context_rows(context: Context | None) -> list[tuple[str, str]]:
    if context is None:
        return []
    return [
        ("Without the previous destination", _estimate(context.without_previous)),
        ("Gain from knowing it", _estimate(context.gain)),
        (f"On {context.switches:,} switches", _estimate(context.on_switches)),
        ("Fed its own answers", _estimate(context.fed_own_answers)),
    ]


def evaluation_view(result: Scorecard) -> RenderableType:
    heading = (
        f"{result.requests:,} requests ({result.out_of_scope:,} out of scope) in "
        f"{result.conversations:,} conversations, {_method(result.folds)}, routed by {result.by}."
    )
    if result.truth == "history":
        heading += " None is reviewed, so accuracy means agreement with the coordinator."
    figures = [
        ("Ranked first", _estimate(result.accuracy)),
        *_context_rows(result.context),
        ("Gap between score and accuracy", _percent(result.calibration_error)),
    ]
    points = {point.threshold: point for point in (*result.curve, result.routing)}
    curve = (
        (
            f"{threshold:.4f}" + " (set)" * (point is result.routing),
            _percent(point.coverage),
            _estimate(point.accuracy),
            _percent(point.out_of_scope_refused),
        )
        for threshold, point in sorted(points.items())
    )
    groups = (
        _listing(
            f"Errors by {name.lower()}",
            [name, "Requests", "Errors", "Rate"],
            ((it.name, it.requests, it.errors, _percent(it.errors / it.requests)) for it in found),
        )
        for name, found in (
            ("Category", result.by_category),
            ("Previous destination", result.by_previous),
        )
    )
    confusions = ((it.destination, it.first_ranked, it.requests) for it in result.confusions)
    sparse = (
        (it.category, it.previous, it.support, it.requests, it.errors) for it in result.sparse_cells
    )
    return Group(
        text(heading, "bold"),
        _listing("Accuracy", ["Measure", "Value (95% interval)"], figures),
        _listing(
            "Coverage against accuracy",
            ["Threshold", "In scope, routed", "Routes right", "Out of scope, refused"],
            curve,
            most=len(points),
        ),
        _listing("Confusions", ["Belongs to", "Ranked first", "Requests"], confusions, left=2),
        *groups,
        _listing(
            "Sparse cells",
            ["Category", "Previous", "Support", "Requests", "Errors"],
            sparse,
            left=2,
            note="too few outcomes, so the router backs off or falls back",
        ),
    )
