"""One run: what it came to, and then its prompts, calls and loops."""

from collections.abc import Callable, Iterator

from rich.console import Group, RenderableType

from markov_fast.analysis.diagnosis.rules import LOOPS
from markov_fast.analysis.transcript.parts import Transcript
from markov_fast.report.excerpts import one_line
from markov_fast.report.sentences import shown
from markov_fast.report.terminal.console import command, text
from markov_fast.report.terminal.lines import Line, rendered
from markov_fast.report.terminal.listing import Listing

_COSTLIEST = 3
_OF_COSTS = "A step's cost counts its result in later turns too, so the costs overlap."


def run_screen(
    run: Transcript, span: tuple[int, int] | None, width: int, opener: Callable[[int, int], str]
) -> Group:
    """`span` chooses steps, to be shown with their outputs. `opener` writes a command for some."""
    parts: list[RenderableType] = [*_heading(run)]
    if span is None and len(run.calls) > _COSTLIEST:
        parts.append(rendered(_costliest(run, width)))
    parts += [*(text(note, "yellow") for note in shown.source_notes(run)), text("")]
    parts.append(rendered(Listing(run, span, width).lines()))
    if span is None and run.calls:
        parts += [text(""), *[text(_OF_COSTS, "dim")] * any(it.carried_usd for it in run.calls)]
        parts += [text("With outputs:", "dim"), command(opener(*_worth_a_look(run)))]
    elif run.calls and not any(call.has_trace or call.output is not None for call in run.calls):
        parts += [text(""), text("The source is a table without a column of outputs.", "yellow")]
    return Group(*parts)


def _heading(run: Transcript) -> Iterator[RenderableType]:
    name, facts = run.summary.name, run.facts
    yield text(name.id, "bold cyan")
    task = f"task {name.task}" if name.task and name.task not in name.id else None
    model = facts.get("model") if facts.get("model", "") not in name.variant else None
    yield text(" · ".join(filter(None, (name.variant, model, task, facts.get("project")))))
    status = facts.get("exit_status")
    ending = f" (exit status {one_line(status, 100)})" if status else ""
    yield text(shown.verdict(run.summary) + ending, "bold")
    if report := shown.harness_report(run.tests):
        yield text(report)
    figures = shown.extent(run.summary)
    if run.span:
        figures += [shown.moment(run.span[0]), shown.duration((run.span[1] - run.span[0]) / 1e9)]
    yield text(" · ".join(figures))


def _costliest(run: Transcript, width: int) -> Iterator[Line]:
    if run.by_source:
        yield [(f"{'Spent on:':11}", "bold"), (shown.spending(run.by_source), "")]
    for at, (step, part) in enumerate(run.costliest(_COSTLIEST)):
        yield [
            (f"{'' if at else 'Top costs:':11}", "bold"),
            (shown.expense(step, part, width - 11), ""),
        ]


def _worth_a_look(run: Transcript) -> tuple[int, int]:
    """The first harmful loop, or else the costliest step."""
    loops = ((loop.first, loop.last) for loop in run.loops if LOOPS[loop.kind].remedy)
    steps = (min(step, len(run.calls)) for step, _ in run.costliest(1))
    return next(loops, None) or (step := next(steps, 1), step)
