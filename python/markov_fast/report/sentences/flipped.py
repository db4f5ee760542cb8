"""The tasks gained and lost, in sentences."""

from collections.abc import Iterator
from typing import NamedTuple

from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
from markov_fast.analysis.comparison.flips import Flips
from markov_fast.analysis.plain_data import Undefined
from markov_fast.report.sentences.causes import PHRASES
from markov_fast.report.wording import counted, number


class Flip(NamedTuple):
    task: str
    rows: tuple[int, int]
    """A run of the baseline, and one of the candidate."""


class Direction(NamedTuple):
    name: str
    title: str
    by_cause: dict[str, list[Flip]]
    """The phrases of the causes, the commonest first."""


def directions(comparison: ComparisonFacts) -> Iterator[Direction]:
    """The tasks lost and then those gained, if there are any."""
    found, baseline, candidate = comparison.flipped, comparison.baseline, comparison.candidate
    rows = found.rows.tolist()
    for name, tasks, places, solver, other in (
        ("lost", found.lost, rows[len(found.gained) :], baseline, candidate),
        ("gained", found.gained, rows[: len(found.gained)], candidate, baseline),
    ):
        by_cause: dict[str, list[Flip]] = {}
        for task, (first, second) in zip(tasks, places, strict=True):
            by_cause.setdefault(PHRASES[found.causes[task]], []).append(Flip(task, (first, second)))
        title = (
            f"{name.capitalize()} {len(tasks):,}, which only {solver} solves. On those, {other}:"
        )
        if tasks:
            yield Direction(name, title, dict(sorted(by_cause.items(), key=lambda it: -len(it[1]))))


def tally(found: Flips) -> str:
    tasks = f"{counted(found.tasks, 'task')} judged on both sides"
    return f"{len(found.gained):,} gained and {len(found.lost):,} lost, of {tasks}"


def noise(found: Flips) -> str:
    reruns = found.reruns
    if isinstance(reruns, Undefined):
        return "No task was rerun, so how many would flip by chance is not known."
    return (
        "A task is listed if most of one side's runs pass and most of the other's fail. Single "
        f"runs of the two variants disagree on about {number(reruns.across_variants)} of "
        f"{counted(reruns.tasks, 'rerun task')}; two runs of one variant disagree on "
        f"{number(reruns.same_variant)} by chance."
    )


def cause_lines(way: Direction, most: int | None) -> Iterator[str]:
    """A line for each cause, with up to so many of its tasks."""
    for cause, flips in way.by_cause.items():
        rest = len(flips) - len(names := [flip.task for flip in flips[:most]])
        yield f"{cause} ({len(flips):,}): {', '.join(names)}" + f" and {rest:,} more" * bool(rest)
