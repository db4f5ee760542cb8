"""A trend: its changes by date, and then its series."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from markov_fast.analysis.trend.changes import Series
from markov_fast.report.sentences import trended
from markov_fast.report.sentences.trended import Change, WordedTrend, amount
from markov_fast.report.terminal.console import bullets, section, table, text
from markov_fast.report.wording import counted, filtered

_MOST_PERIODS, _MOST_STATES = 14, 4
_HEADERS = {"steps": "steps", "cost": "cost", "success": "passed", "failed": "calls failed"}


def trend_screen(
    trend: WordedTrend, read: Sequence[str], filtered_from: int | None, full: bool
) -> Group:
    """`read` are the notes made in reading."""
    parts: list[RenderableType] = [text(trended.extent(trend) + filtered(filtered_from), "bold")]
    parts.append(bullets([*read, *trend.notes]))
    stories = trended.stories(trend, full)
    for date, changes in stories.items():
        parts.append(section(trended.day(date), *_of_one_date(trend, changes)))
    if not stories:
        parts += [Text(), text(trend.headline, "bold")]
    if hidden := sum(change.date not in stories for change in trend.changes):
        parts += [Text(), text(f"--full adds {counted(hidden, 'weaker change')}.", "dim")]
    return Group(*parts, _series(trend, full))


def _of_one_date(trend: WordedTrend, changes: list[Change]) -> Iterator[RenderableType]:
    verdicts = [" ".join(trended.verdicts_of(change)) for change in changes]
    shared = verdicts[0] if len(set(verdicts)) == 1 else ""
    for change, verdict in zip(changes, verdicts, strict=True):
        line = text(change.sentence, "bold")
        line.append_text(text(f" ({trended.evidence(change)})", "not bold dim"))
        yield bullets([line if shared else line.append_text(text(f" {verdict}", "not bold"))])
    mix = trended.shifted(max((it.also_moved for it in changes), key=len), trend.columns_checked)
    others = trended.other_series(trend, changes[0], but=changes)
    for words in filter(None, (f"{mix} {shared}", others)):
        yield Padding(text(words), (0, 0, 0, 2))


def _series(trend: WordedTrend, full: bool) -> RenderableType:
    states = [it for it in trend.series if it.kind == "state"][:_MOST_STATES]
    shown = [it for kind in _HEADERS for it in trend.series if it.kind == kind] + states
    grid = table([trend.per, "runs", *(_header(trend, it) for it in shown)])
    first = 0 if full else max(0, len(trend.dates) - _MOST_PERIODS)
    for at, date in enumerate(trend.dates[first:], first):
        values = (amount(it.unit, it.values[at]) for it in shown)
        grid.add_row(date, f"{shown[0].runs[at]:,}", *values)
    earlier = counted(first, f"earlier {trend.per}")
    note = "means per run" + f"; --full adds {earlier}" * bool(first)
    return section(f"By {trend.per}", grid, note=note)


def _header(trend: WordedTrend, series: Series) -> str:
    is_estimate = series.kind == "cost" and trend.cost_is_estimate
    return "estimated " * is_estimate + _HEADERS.get(series.kind, series.subject)
