"""Comparisons: sentences first, and tables second."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from markov_fast._sanitize import shortened
from markov_fast.report.highlights import MOST_FINDINGS, short_name
from markov_fast.report.memo import matching
from markov_fast.report.opening import Opener
from markov_fast.report.sentences.compared import (
    Advice,
    ChangedFinding,
    WordedComparison,
    cautions,
    has_only_direction,
)
from markov_fast.report.sentences.prices import some_of
from markov_fast.report.tabulation import LABELS, changed_findings, changes, scores
from markov_fast.report.terminal.console import bullets, command, section, table, text
from markov_fast.report.terminal.cost_gap_screen import cost_gap_section
from markov_fast.report.terminal.flips_screen import flips_section
from markov_fast.report.terminal.input_screen import input_screen
from markov_fast.report.units import shown_interval, shown_p
from markov_fast.report.wording import number, percent

_MOST_STATES, _FEW_FINDINGS = 12, 4
_MOST_TRANSITIONS = 6
_BUDGETS_SHOWN = 6
_BAR, _LONGEST_TITLE = 14, 120
_TWO_CONDITIONS = "A result is decided only if p is at most 0.05 and the interval excludes zero."
_GATE_STYLES = {"failed": "bold red", "passed": "green", "too few runs": "yellow"}


def comparison_screen(
    comparisons: Sequence[WordedComparison], opener: Opener, full: bool = False
) -> Group:
    parts: list[RenderableType] = [input_screen(comparisons[0].input, most_calls=0, full=full)]
    if len(comparisons) > 1:
        parts.append(_scoreboard(comparisons))
    if full or len(comparisons) == 1:
        for comparison in comparisons:
            parts.extend(_sections(comparison, opener, full))
    else:
        parts.extend(_best_advice(comparisons))
    if gates := [(each.candidate, gate) for each in comparisons for gate in each.gates]:
        lines = (
            text(f"{gate.rule} on {name}: {gate.reason}.", _GATE_STYLES[gate.status])
            for name, gate in gates
        )
        parts.append(section("Gates", bullets(lines)))
    if not full:
        more = "--full shows steps by state, cost by source, transitions and example runs."
        if len(comparisons) > 1:
            more = "--candidate NAME shows one comparison in detail, and --full shows them all."
        parts += [Text(), text(more, "dim")]
    return Group(*parts)


def _scoreboard(comparisons: Sequence[WordedComparison]) -> RenderableType:
    """The main figures of each candidate."""
    grid = table(["", "baseline → candidate", "change", "interval", "result"])
    grid.columns[-1].justify = "left"
    columns = scores(comparisons)
    for at, comparison in enumerate(comparisons):
        grid.add_row(text(short_name(comparison.candidate), "bold"))
        for label, column in columns.items():
            it = column[at]
            result = text(it.judgement, "bold" if it.judgement in ("better", "worse") else "dim")
            grid.add_row(f"  {label.lower()}", it.sides, it.change, it.interval, result)
    concerned: dict[str, list[str]] = {}
    for comparison in comparisons:
        for sentence in cautions(comparison):
            concerned.setdefault(sentence, []).append(short_name(comparison.candidate))
    notes = [
        f"{some_of(names)}: " * (len(names) < len(comparisons)) + sentence
        for sentence, names in concerned.items()
    ]
    title = f"{len(comparisons)} candidates against {comparisons[0].baseline}"
    level = f"intervals are {comparisons[0].level * 100:.4g}%, to allow for their number"
    return section(title, grid, *([bullets(notes)] if notes else []), note=level)


def _best_advice(comparisons: Sequence[WordedComparison]) -> Iterator[RenderableType]:
    """The first of each comparison, and nothing twice."""
    firsts = {(it.variant, it.title): it for each in comparisons for it in each.advice[:1]}
    if firsts:
        yield section("What to change", bullets(map(_advice, [*firsts.values()][:MOST_FINDINGS])))


def _sections(comparison: WordedComparison, opener: Opener, full: bool) -> Iterator[RenderableType]:
    title = f"{comparison.candidate} against {comparison.baseline}"
    yield section(title, text(matching(comparison), "dim"), Text(), bullets(comparison.summary))
    yield Text()
    yield _figures(comparison, full)
    yield from flips_section(comparison, opener, full)
    # The summary names the largest shifts, unless there are too few runs.
    if comparison.steps_by_state and (full or comparison.too_few_runs):
        yield section("Where the steps went", _by_state(comparison), note="steps per run, by state")
    if comparison.too_few_runs:
        return
    if found := comparison.findings if full else changed_findings(comparison)[:_FEW_FINDINGS]:
        yield section("Findings that changed", _findings(found), note="share of runs with each")
    if comparison.advice:
        yield section("What to change", bullets(map(_advice, comparison.advice)))
    if full:
        yield from _details(comparison, opener)


def _details(comparison: WordedComparison, opener: Opener) -> Iterator[RenderableType]:
    yield from cost_gap_section(comparison)
    if comparison.metrics["steps"].is_decided and comparison.examples:
        yield section("Runs that show the difference in steps", *_examples(comparison, opener))
    if any(transition.changed for transition in comparison.transitions):
        note = "`steps` is its part of the change in steps, which shows no cause"
        yield section("Transitions that changed", _transitions(comparison), note=note)
    if comparison.success_by_budget:
        yield section("Success by step budget", *_success(comparison))


def _figures(comparison: WordedComparison, full: bool) -> RenderableType:
    grid = table(["", "baseline", "candidate", "change", "interval", "p", "result"])
    grid.columns[-1].justify = "left"
    # Figures that few people decide by are shown only if they differ, and clusters only in full.
    minor = [comparison.metrics[key] for key in ("thrash_score", "limit_share")]
    hidden = [*comparison.clusters.values(), *(it for it in minor if not it.is_decided)]
    is_marked = False
    for label, found, (*cells, result) in changes(comparison, lambda key: LABELS[key].lower()):
        if full or not any(found is it for it in hidden):
            is_marked |= has_only_direction(found)
            grid.add_row(text(label), *cells, text(result, "bold" if found.is_decided else "dim"))
    return Group(grid, text(_TWO_CONDITIONS, "dim")) if is_marked else grid


def _by_state(comparison: WordedComparison) -> RenderableType:
    grid = table(["state", "baseline", "candidate", "change", "interval", ""])
    grid.columns[-1].justify, grid.columns[-1].no_wrap = "left", True
    ranked = sorted(comparison.steps_by_state.items(), key=lambda entry: -abs(entry[1].delta or 0))
    scale = _BAR / (abs(ranked[0][1].delta or 0) or 1)
    kept = [entry for entry in ranked[:_MOST_STATES] if abs(entry[1].delta or 0) >= 0.05]
    for state, found in sorted(kept, key=lambda entry: -(entry[1].delta or 0)):
        length = round((found.delta or 0) * scale)
        bar = ("█" * -length).rjust(_BAR) + "│" + "█" * length
        grid.add_row(
            text(state),
            number(found.baseline),
            number(found.candidate),
            number(found.delta, sign=True),
            shown_interval("steps", found.low, found.high),
            Text(bar, "dark_orange" if length > 0 else "deep_sky_blue3"),
        )
    if rest := ranked[len(kept) :]:
        sums = (sum(getattr(f, key) for _, f in rest) for key in ("baseline", "candidate", "delta"))
        before, after, delta = sums
        grid.add_row(f"{len(rest)} more", number(before), number(after), number(delta, sign=True))
    steps = comparison.metrics["steps"]
    total = number(steps.baseline), number(steps.candidate), number(steps.delta, sign=True)
    grid.add_row("total", *total, shown_interval("steps", steps.low, steps.high), style="bold")
    return grid


def _examples(comparison: WordedComparison, opener: Opener) -> Iterator[RenderableType]:
    for example in comparison.examples:
        line = f"{example.run_id}: {example.steps_in_state} of {example.steps} steps"
        line += f" in {example.state}"
        if example.other_run_id is not None:
            line += f"; the other variant took {example.other_steps_in_state} on that task"
        yield bullets([line])
        yield command(opener.command(example.rows[0]))


def _findings(found: Sequence[ChangedFinding]) -> RenderableType:
    grid = table(["", "finding", "baseline", "candidate", "p"], left=2)
    for column in (grid.columns[0], *grid.columns[2:]):
        column.no_wrap = True
    for it in found:
        shares = percent(it.runs.baseline, 0), percent(it.runs.candidate, 0)
        title = text(shortened(it.title, _LONGEST_TITLE))
        grid.add_row(it.status, title, *shares, shown_p(it.runs.p_adjusted))
    return grid


def _advice(advice: Advice) -> Text:
    extent = f"{number(advice.steps)} steps per run against {number(advice.other_steps)}"
    line = text(f"{advice.title} ({advice.variant}: {extent}). ", "bold")
    return line.append_text(text(advice.remedy.text, "not bold"))


def _transitions(comparison: WordedComparison) -> RenderableType:
    grid = table(["transition", "baseline", "candidate", "p", "steps", "interval"])
    parts = {(part.from_, part.to): part for part in comparison.steps_by_transition}
    changed = [transition for transition in comparison.transitions if transition.changed]
    for transition in changed[:_MOST_TRANSITIONS]:
        part = parts.get((transition.from_, transition.to))
        grid.add_row(
            text(f"{transition.from_} → {transition.to}"),
            percent(transition.baseline),
            percent(transition.candidate),
            shown_p(transition.p_adjusted),
            number(part.delta if part else 0.0, sign=True),
            shown_interval("steps", part.low, part.high) if part else "",
        )
    if len(changed) <= _MOST_TRANSITIONS:
        return grid
    return Group(grid, text(f"--json has the other {len(changed) - _MOST_TRANSITIONS}.", "dim"))


def _success(comparison: WordedComparison) -> Iterator[RenderableType]:
    curve, tries = comparison.success_by_budget, comparison.tries
    places = {(len(curve) * part - 1) // _BUDGETS_SHOWN for part in range(1, _BUDGETS_SHOWN + 1)}
    budgets = [curve[place] for place in sorted(places)]
    headers = ["within steps", *(f"{budget.steps:,}" for budget in budgets)]
    if tries.baseline:
        headers += [f"pass@{tries.baseline[-1].k}", f"pass^{tries.baseline[-1].k}"]
    grid = table(headers)
    for side in ("baseline", "candidate"):
        shares = [getattr(budget, side) for budget in budgets]
        for last in getattr(tries, side)[-1:]:
            shares += [last.pass_at_k, last.pass_all_k]
        grid.add_row(side, *map(percent, shares))
    yield grid
