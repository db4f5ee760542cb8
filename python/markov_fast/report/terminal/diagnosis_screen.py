"""The whole diagnosis: every finding first, then the tables behind them, then the other answers."""

from collections.abc import Iterator, Mapping

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from markov_fast.analysis.diagnosis.rules import LOOPS, SIGNALS
from markov_fast.analysis.plain_data import Undefined
from markov_fast.report.opening import Opener
from markov_fast.report.sentences.analysed import Loops, Signal, Variant
from markov_fast.report.tabulation import answers
from markov_fast.report.terminal.console import section, table, text
from markov_fast.report.terminal.findings_screen import every_finding
from markov_fast.report.wording import UNKNOWN, counted, listed, number, percent

# With more variants than this, each gets one line.
_MOST_IN_FULL = 6
_ANSWERS = {
    "outcomes": "failures",
    "thrashing": "thrashing",
    "what_ifs": "what if",
    "early_prediction": "early stop",
    "model_fit": "model fit",
}
_STATUS_STYLES = {"fired": "bold red", "clear": "", "undecided": "yellow"}


def diagnosis_screen(variants: Mapping[str, Variant], opener: Opener) -> Group:
    variants = {name: variant for name, variant in variants.items() if variant.events}
    if not variants:
        return Group()
    if len(variants) > _MOST_IN_FULL:
        lines = _labelled({name: text(it.summary) for name, it in variants.items()})
        return section("Findings", lines, note="--json has each variant's whole diagnosis")
    parts = [*every_finding(variants, opener), *_signals_and_loops(variants)]
    for name, variant in variants.items():
        more = {
            label: text(it, "dim" * is_unknown)
            for label, it, is_unknown in answers(variant, _ANSWERS)
        }
        parts.append(section(f"More on {name}", _labelled(more)))
    return Group(*parts)


def _labelled(lines: Mapping[str, RenderableType]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", max_width=40, overflow="fold")
    for label, line in lines.items():
        grid.add_row(text(label), line)
    return grid


def _signals_and_loops(variants: Mapping[str, Variant]) -> Iterator[RenderableType]:
    needs: dict[str, dict[str, None]] = {}
    signals, loops = table(["", *variants], left=99), table(["", "", *variants], left=99)
    signals.columns[0].no_wrap = loops.columns[0].no_wrap = loops.columns[1].no_wrap = True
    for at, name in enumerate(SIGNALS):
        row, label = [it.signals[at] for it in variants.values()], name.replace("_", " ")
        for missing in filter(None, (signal.missing for signal in row)):
            needs.setdefault(missing.partition(";")[0], {})[label] = None
        if not all(signal.missing for signal in row):
            signals.add_row(label, *map(_signal, row))
    for name, kind in LOOPS.items():
        cells = [it.loops[name] for it in variants.values()]
        for missing in filter(None, (found.missing for found in cells)):
            needs.setdefault(missing, {})[f"{name} loops"] = None
        if not all(found.missing for found in cells):
            loops.add_row(name, "harmful" if kind.remedy else "normal", *map(_loops, cells))
    if signals.row_count:
        yield section("Signals", signals)
    if loops.row_count:
        note = "share of steps, and runs; ~ is approximate"
        yield section("Loops", loops, note=note)
    for missing, names in needs.items():
        yield text(f"{UNKNOWN} {listed(list(names)).capitalize()} would need {missing}.", "dim")


def _signal(signal: Signal) -> Text:
    if signal.status == "not_assessable":
        return Text(UNKNOWN, "dim")
    cell = Text(signal.status, _STATUS_STYLES[signal.status])
    if not isinstance(signal.value, Undefined):
        is_share = SIGNALS[signal.name].is_share
        cell.append(f" {percent(signal.value, 0) if is_share else number(signal.value)}", "dim")
    return cell


def _loops(found: Loops) -> Text:
    if not found.runs:
        return Text(UNKNOWN if found.missing else "none", "dim")
    cell = Text("~" * found.approximate + percent(found.step_share))
    return cell.append(f" in {counted(found.runs, 'run')}", "dim")
