"""A trend in sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TypeVar

from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.trend.changes import ChangeFacts, Companion, Named, TrendFacts
from markov_fast.analysis.trend.circumstances import Shift, Verdict
from markov_fast.report.units import shown_p
from markov_fast.report.wording import UNKNOWN, counted, dollars, listed, number, percent

_Named = TypeVar("_Named", bound=Named)

# Not from the locale: the rest of the sentence is English.
_MONTHS = "January February March April May June July August September October November December"
_LABELS = {
    ("program", "runs"): "runs that use {}",
    ("program", "calls"): "calls that run {}",
    ("together", "runs"): "runs that use {} in one command",
    ("together", "calls"): "calls that run {} in one command",
    ("error", "runs"): "runs with the error {}",
    ("error", "calls"): "calls with the error {}",
    ("failure", "runs"): "runs in which {} fails",
    ("failure", "calls"): "calls in which {} fails",
    ("failed", "calls"): "calls that fail",
    ("state", "calls"): "steps in {}",
    ("success", "runs"): "runs that pass",
    ("steps", "steps"): "steps per run",
    ("cost", "usd"): "cost per run",
}
_VERDICTS: dict[Verdict, str] = {
    "explained": "The mix may explain the change: with {} held fixed, under half of it is left.",
    "inseparable": "The change cannot be told apart from the shift in {}.",
    "holds": "The change remains with {} held fixed.",
}
_MOST_DATES, _MOST_OF_A_DATE, _MOST_NAMED = 5, 3, 4


@dataclass(frozen=True)
class Change(ChangeFacts):
    sentence: str
    context: tuple[str, ...]
    """What else moved, in sentences."""


@dataclass(frozen=True)
class _Opening:
    """These fields come first."""

    headline: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class WordedTrend(TrendFacts, _Opening):
    changes: tuple[Change, ...]


def word_trend(found: TrendFacts, has_details: bool) -> WordedTrend:
    changes = tuple(
        Change(**vars(it), sentence=_sentence(found, it), context=(*_context(found, it),))
        for it in found.changes
    )
    notes = tuple(_notes(found, has_details))
    facts = vars(replace(found, changes=changes))
    return WordedTrend(**facts, headline=_headline(found), notes=notes)


def without_errors(found: TrendFacts) -> TrendFacts:
    """With a number in place of each error's text."""
    numbers: dict[str, int] = {}

    def hidden(it: _Named) -> _Named:
        if it.kind != "error":
            return it
        return replace(it, subject=f"error {numbers.setdefault(it.subject, len(numbers) + 1)}")

    changes = [
        replace(hidden(it), other_series=(*map(hidden, it.other_series),)) for it in found.changes
    ]
    return replace(found, changes=(*changes,), series=(*map(hidden, found.series),))


def day(iso: str, year: bool = True, short: bool = False) -> str:
    it = date.fromisoformat(iso)
    month = _MONTHS.split()[it.month - 1][: 3 if short else None]
    return f"{it.day} {month}" + f" {it.year}" * year


def extent(found: TrendFacts) -> str:
    first, last = found.first_date, found.last_date
    span = f"from {day(first, first[:4] != last[:4])} to" if first != last else "of"
    return f"{counted(found.runs, 'run')} {span} {day(last)}"


def label(series: Named, is_estimate: bool) -> str:
    """`is_estimate` is said of cost."""
    subject = series.subject.replace("`", "'")
    if series.kind == "together":
        subject = subject.replace(" && ", "` and `")
    named = subject if series.kind == "state" else f"`{subject}`"
    words = _LABELS[series.kind, series.unit].format(named)
    return "estimated " * (series.kind == "cost" and is_estimate) + words


def in_brief(change: ChangeFacts | Companion, is_estimate: bool) -> str:
    before, after = (amount(change.unit, it) for it in (change.before, change.after))
    return f"{label(change, is_estimate)} ({before} → {after})"


def title(found: TrendFacts, series: Named) -> str:
    words = label(series, found.cost_is_estimate)
    return words[0].upper() + words[1:]


def amount(unit: str, value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if unit in ("steps", "usd"):
        return number(value) if unit == "steps" else dollars(value)
    return percent(value, int(0 < value < 0.0995))


def stories(found: WordedTrend, full: bool) -> dict[str, list[Change]]:
    """By date. Unless `full`, the strongest few that restate no other, of the strongest dates."""
    by_date: dict[str, list[Change]] = {}
    for change in found.changes:
        if full or change.restates is None:
            by_date.setdefault(change.date, []).append(change)
    dates, most = (None, None) if full else (_MOST_DATES, _MOST_OF_A_DATE)
    return {date: by_date[date][:most] for date in sorted([*by_date][:dates])}


def shifted(shifts: Sequence[Shift], checked: Sequence[str]) -> str:
    """What else moved, or what did not."""
    if shifts:
        moves = (
            f"{column(it.column)} `{it.value}` from {percent(it.before, 0)} "
            f"to {percent(it.after, 0)}"
            for it in shifts
        )
        return f"The mix of runs shifted: {'; '.join(moves)}."
    if checked:
        return f"There was no clear shift in {_either([*map(column, checked)])}."
    return "The runs name no model, agent version, user or project that could have shifted."


def weighed(verdicts: dict[str, Verdict]) -> Iterator[str]:
    for verdict, sentence in _VERDICTS.items():
        if columns := [column(name) for name, it in verdicts.items() if it == verdict]:
            yield sentence.format(_either(columns))


def other_series(found: TrendFacts, change: ChangeFacts, but: Sequence[Named] = ()) -> str:
    """Empty if no series but these changed on its date."""
    others = [it for it in found.changes if it.date == change.date and it not in (change, *but)]
    moves = [in_brief(it, found.cost_is_estimate) for it in others[:_MOST_NAMED]]
    moves += [f"{len(others) - _MOST_NAMED} more"] * (len(others) > _MOST_NAMED)
    return f"Also changed that day: {'; '.join(moves)}." if moves else ""


def evidence(change: ChangeFacts) -> str:
    words = f"{change.runs_before:,} runs against {change.runs_after:,}, "
    words += f"p = {shown_p(change.p_adjusted)}"
    if change.earliest != change.latest:
        first, last = (day(it, year=False, short=True) for it in (change.earliest, change.latest))
        words += f"; the date may be from {first} to {last}"
    return words


def verdicts_of(change: ChangeFacts) -> Iterator[str]:
    return weighed({it.column: it.verdict for it in change.also_moved})


def column(name: str) -> str:
    return name.replace("_", " ")


def _either(names: list[str]) -> str:
    return " or ".join(listed(names).rsplit(" and ", 1))


def _move(change: ChangeFacts) -> str:
    before, after = (amount(change.unit, it) for it in (change.before, change.after))
    return f"{'rose' if change.after > change.before else 'fell'} from {before} to {after}"


def _sentence(found: TrendFacts, change: ChangeFacts) -> str:
    return f"{title(found, change)} {_move(change)}."


def _context(found: TrendFacts, change: ChangeFacts) -> Iterator[str]:
    yield shifted(change.also_moved, found.columns_checked)
    yield from verdicts_of(change)
    yield other_series(found, change) or "No other series changed that day."


def _headline(found: TrendFacts) -> str:
    if isinstance(found.series_searched, Undefined):
        return f"Changes cannot be searched for: {found.series_searched.reason}."
    if not found.changes:
        return "No series changed by more than chance would give."
    first = found.changes[0]
    return f"On {day(first.date)}, {label(first, found.cost_is_estimate)} {_move(first)}."


def _notes(found: TrendFacts, has_details: bool) -> Iterator[str]:
    if found.series_searched:
        yield (
            f"{found.series_searched:,} series were searched at all dates (UTC), and p is "
            "corrected for that. A date does not show a cause."
        )
    if found.undated_runs:
        yield f"Left out {counted(found.undated_runs, 'run')} with no start time."
    if not has_details:
        yield "Programs and errors were not searched, since the details of calls were not kept."
    if found.cost_is_estimate:
        yield "Where a trace records no cost, it is an estimate from tokens, at API prices."
