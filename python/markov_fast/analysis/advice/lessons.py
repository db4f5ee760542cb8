"""From findings with a subject to what holds often and widely enough to tell an agent."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from markov_fast import _core
from markov_fast.analysis.advice.cures import Call, Cure, Episode
from markov_fast.analysis.advice.effect import Rate, Watch
from markov_fast.analysis.advice.projects import OTHERS, SEVERAL, Projects, fingerprint
from markov_fast.analysis.advice.spans import error_span, whole_span
from markov_fast.analysis.diagnosis.cohort import Cohort
from markov_fast.analysis.diagnosis.subjects import SubjectFacts, Subjects
from markov_fast.analysis.intervals import Resampler
from markov_fast.archive.view import View

# Runs whose calls are read: of each project for a finding, and of a finding in all.
_SAMPLE, _MOST_READ = 100, 400
_MOST_CALLS = 2000
# A cure must have worked in such a share of the runs with the error, and of those that got past it.
_OF_MET, _OF_RECOVERED = 0.25, 0.4
# A longer text is preferred while it keeps such a share of the runs of a shorter one.
_NEARLY_ALL = 0.8
_WAYS = ("path", "instead", "option", "first")
MOST_PROJECTS = 5

Shared = TypeVar("Shared", bound=Hashable)
Gap: TypeAlias = Literal["tool", "no_cure", "unquotable"]


@dataclass(frozen=True)
class Lesson:
    """Its texts are safe to quote, and each was seen in several runs."""

    finding: SubjectFacts
    projects: tuple[str, ...]
    """Where it is known to hold, unless that is everywhere."""
    call: str | None
    error: str | None
    path: str | None
    is_certain: bool
    """Whether the call as good as always fails."""
    cure: Cure | None
    cured_runs: int
    read_runs: int
    """The runs with the error whose calls were read, which are all unless they are very many."""
    watch: Watch
    rate: Rate


class Advice(NamedTuple):
    runs: int
    lessons: list[Lesson]
    """The most runs first."""
    rest: list[tuple[SubjectFacts, Gap]]
    has_errors: bool
    """Whether any call comes with the text of its error."""


def advice(view: View) -> Advice:
    """Of the runs of one variant."""
    (variant,) = view.members
    counts = view.counts().to_dict()[variant]
    tasks = Resampler(view.runs.task, keys=lambda: view.keys, threads=view.threads)
    teacher, lessons, rest = _Teacher(view), [], list[tuple[SubjectFacts, Gap]]()
    subjects = Subjects(Cohort(view, counts, tasks, []))
    for found in subjects.findings:
        if found.name in ("routine", "failing_tool", "empty_tool"):
            rest.append((found, "tool"))
        elif taught := list(teacher.lessons(found)):
            lessons += taught
        else:
            rest.append((found, "no_cure" if error_span(found.error) else "unquotable"))
    lessons.sort(key=lambda it: (-it.rate.met, it.finding.subject, it.projects))
    rest.sort(key=lambda it: (-it[0].steps, it[0].subject))
    return Advice(view.rows.size, lessons, rest, subjects.has_errors)


class _Teacher:
    def __init__(self, view: View) -> None:
        self._view, self._projects = view, Projects(view)
        self._fewest_tasks = min(SEVERAL, np.unique(view.runs.task).size)

    def lessons(self, found: SubjectFacts) -> Iterator[Lesson]:
        if found.name == "refused_reply":
            if error := error_span(found.error):
                watch = self._watch(found, self._projects.all)
                rate = watch.rate(self._view, self._projects)
                yield Lesson(found, (), None, error, None, False, None, 0, 0, watch, rate)
            return
        episodes = self._episodes(found)
        by_project = defaultdict(list)
        for episode in episodes:
            by_project[episode.project].append(episode)
        cures = {name: self._usual_cure(of_it) for name, of_it in by_project.items()}
        cure = self._usual_cure(episodes)
        is_agreed = all(it is None or _agree(it, cure) for it in cures.values())
        is_general = is_agreed and self._is_general(found, episodes, cure)
        if is_general and (lesson := self._lesson(found, episodes, cure, ())):
            yield lesson
            return
        alike = defaultdict(list)
        for name in sorted(by_project, key=lambda it: (-len(by_project[it]), it)):
            if name != OTHERS and self._lesson(found, by_project[name], cures[name], (name,)):
                alike[cures[name]].append(name)
        for cure, names in alike.items():
            chosen = tuple(sorted(names[:MOST_PROJECTS]))
            among = [it for it in episodes if it.project in chosen]
            if lesson := self._lesson(found, among, cure, chosen):
                yield lesson

    def _episodes(self, found: SubjectFacts) -> list[Episode]:
        """The first of each run: a later one profits from what the agent learnt in that."""
        view, read, taken = self._view, list[Episode](), defaultdict[str, int](int)
        rows, firsts = np.unique(found.episodes.rows, return_index=True)
        runs = view.rows.searchsorted(rows)
        for at in view.keys[runs].argsort().tolist():
            run, place = int(runs[at]), firsts[at]
            taken[project := self._projects.of(run)] += 1
            if taken[project] <= _SAMPLE:
                steps = int(found.episodes.first_step[place]), int(found.episodes.last_step[place])
                read.append(Episode(view, self._projects, run, *steps))
                read[-1].follow(found)
            if len(read) == _MOST_READ:
                break
        return read

    def _recurs(self, episodes: list[Episode]) -> bool:
        return len(episodes) >= SEVERAL and len({it.task for it in episodes}) >= self._fewest_tasks

    def _shared(
        self, episodes: list[Episode], of: Callable[[Episode], Iterable[Shared]], fewest: float
    ) -> dict[Shared, int]:
        """The tasks in which each thing was seen, for those seen in enough."""
        seen = defaultdict(list)
        for episode in episodes:
            for thing in set(of(episode)):
                seen[thing].append(episode)
        counts = {it: _tasks(among) for it, among in seen.items() if self._recurs(among)}
        return {it: count for it, count in counts.items() if count >= fewest}

    def _usual_cure(self, episodes: list[Episode]) -> Cure | None:
        recovered = _tasks([it for it in episodes if it.has_recovered])
        fewest = max(_OF_MET * _tasks(episodes), _OF_RECOVERED * recovered)
        counts = self._shared(episodes, lambda it: it.cures, fewest)
        best = [it for it in counts if counts[it] >= _NEARLY_ALL * max(counts.values())]
        return min(best, key=lambda it: (_WAYS.index(it.way), -len(it.text), it), default=None)

    def _is_general(self, found: SubjectFacts, episodes: list[Episode], cure: Cure | None) -> bool:
        seen = {it.project for it in episodes if cure is None or cure in it.cures}
        if seen == self._projects.all:
            return True
        if found.missing:
            return False
        # The rules of an agent's own editor are the same in every project.
        is_of_harness = found.is_change and not any(it.failed.is_shell for it in episodes)
        return is_of_harness or len(seen) >= max(SEVERAL, len(self._projects.all) / 2)

    def _lesson(
        self,
        found: SubjectFacts,
        episodes: list[Episode],
        cure: Cure | None,
        names: tuple[str, ...],
    ) -> Lesson | None:
        cured = [it for it in episodes if cure is None or cure in it.cures]
        if not self._recurs(cured):
            return None
        watch = self._watch(found, set(names) or self._projects.all)
        call, path = self._failed_call(cured, cure), whole_span(found.path)
        error, failed = error_span(found.error), cured[0].failed
        if found.path and not path:
            return None
        if path:
            is_certain = self._is_never_there(path, failed.error, watch)
        else:
            is_program = any(it.failed.program == call for it in cured)
            share = self._failing_share(call, is_program, failed.error, cure, watch) if call else 0
            is_certain = share >= (_NEARLY_ALL if cure else 1)
        # With nothing to offer in its place, only what is never there is worth a line.
        if cure is None and not (is_certain and (path or found.missing == "command")):
            return None
        if error is None and not (cure and (call or path)):
            return None
        counts = len(cured) * (cure is not None), len(episodes)
        rate = watch.rate(self._view, self._projects)
        return Lesson(found, names, call, error, path, is_certain, cure, *counts, watch, rate)

    def _watch(self, found: SubjectFacts, names: set[str]) -> Watch:
        ((kind, codes),) = found.topic.items()
        is_listed = OTHERS not in names and len(names) <= MOST_PROJECTS
        projects = tuple(sorted(map(fingerprint, names))) if is_listed else ()
        return Watch(kind, tuple(np.atleast_1d(codes).tolist()), projects)

    def _failed_call(self, episodes: list[Episode], cure: Cure | None) -> str | None:
        """As much of it as they have in common; of what is missing, only its name."""

        def forms(episode: Episode) -> list[str]:
            call = episode.failed
            return [*filter(None, [whole_span(call.program)]), *call.beginnings()]

        counts = self._shared(episodes, forms, _NEARLY_ALL * _tasks(episodes))
        if cure is None:
            return min(counts, key=lambda it: (len(it), it), default=None)
        # "`make` fails, so use `make`" would hide the very difference.
        texts = (it for it in counts if cure.way != "instead" or it != cure.text)
        return max(texts, key=lambda it: (len(it), it), default=None)

    def _failing_share(
        self, text: str, is_program: bool, error: str, cure: Cure | None, watch: Watch
    ) -> float:
        """Of all calls of this program or with this beginning, also in runs without the error."""
        errors = [
            call.error
            for _, call in self._calls(watch, text, is_program)
            if (is_program or text in call.beginnings()) and not call.follows(cure)
        ]
        return errors.count(error) / max(len(errors), 1)

    def _is_never_there(self, path: str, error: str, watch: Watch) -> bool:
        """Any call that got at it, or at something inside it, says otherwise."""
        for run, call in self._calls(watch, path, False):
            touched = self._projects.inside(run, call.path or "")
            is_inside = touched.startswith(f"{path.rstrip('/')}/")
            if call.error != error if touched == path else is_inside and not call.error:
                return False
        return True

    def _calls(self, watch: Watch, text: str, is_program: bool) -> Iterator[tuple[int, Call]]:
        """Those of a program, or with a text in their input. Of very many, a sample."""
        pattern = re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", text)
        among = np.flatnonzero(self._projects.runs_of(watch.projects))
        program, held = (text, None) if is_program else (None, pattern)
        places, steps, _ = _core.find_calls(self._view.narrowed(among).core, program, held, None)
        runs = among[places]
        for at in self._view.keys[runs].argsort(kind="stable")[:_MOST_CALLS].tolist():
            yield int(runs[at]), Call(self._view, int(runs[at]), int(steps[at]))


def _tasks(episodes: list[Episode]) -> int:
    """The runs of one task meet the same errors, so they count once, unless there is no other."""
    tasks = len({it.task for it in episodes})
    return tasks if tasks > 1 else len(episodes)


def _agree(one: Cure, other: Cure | None) -> bool:
    """One project's cure may be the same as the others' with more of its arguments."""
    return other is not None and one.way == other.way and one.text.startswith(other.text)
