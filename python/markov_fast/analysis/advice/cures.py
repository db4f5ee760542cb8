"""What got one episode past its error, in each of the forms that another episode could share."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from markov_fast import _core
from markov_fast.analysis.advice.projects import Projects
from markov_fast.analysis.advice.spans import Command, is_hostile, whole_span
from markov_fast.analysis.diagnosis.subjects import SubjectFacts
from markov_fast.archive.view import View
from markov_fast.taxonomy import resolve

_LOOKS = ("ORIENT", "READ", "SEARCH", "JAR_INSPECT")
_INTERPRETER = re.compile(r"(.*[/\\])?(python[\d.]*|py|node|ruby|perl|php|(ba|z)?sh|tsx|deno|bun)")
_FILE = re.compile(r"[\w-]+\.[a-z]{1,4}\Z")
# How far to look for the call that an installation was to help, and for the agent's own scripts.
_AHEAD, _BACK = 6, 200


class Cure(NamedTuple):
    way: Literal["path", "instead", "option", "first"]
    """Another path, another command, a further option, or a call to make first."""
    text: str


class Call:
    """It is understood as the coding taxonomy does, whichever one gives the states."""

    def __init__(self, view: View, run: int, step: int) -> None:
        self.tool, self.input, self.error = _core.quoted_call(view.core, run, step) or ("", "", "")
        coding = resolve("coding")
        self.program, self.path, _ = coding._classifier.target(self.tool, self.input)
        self._what = coding.explain(self.tool, self.input)
        self.is_shell, self.is_install = bool(self._what.part), self._what.action == "install"
        self.is_edit, self.is_look = self._what.state == "EDIT", self._what.state in _LOOKS

    @cached_property
    def command(self) -> Command:
        return Command.of(self.input) if self.is_shell else Command((), False)

    def beginnings(self) -> Iterator[str]:
        """Those that still say what it does: `npm run lint`, but not `npm run` or `python`."""
        words, is_whole = self.command
        for count in range(1, len(words) + 1):
            if text := whole_span(" ".join(words[:count])):
                is_all = is_whole and count == len(words)
                if is_all or self._is_telling(text, words[:count]):
                    yield text

    def follows(self, cure: Cure | None) -> bool:
        """Whether it already is what the cure asks for."""
        if cure and cure.way == "option":
            return f" {cure.text} " in f"{' '.join(self.command.words)} "
        return cure is not None and cure.way == "instead" and cure.text in self.beginnings()

    def _is_telling(self, text: str, words: tuple[str, ...]) -> bool:
        operand = next((word for word in reversed(words) if not word.startswith("-")), "")
        if operand == "&&" or _INTERPRETER.fullmatch(operand):
            return False
        if self.is_install and operand in self.program.split():
            return False
        return resolve("coding")._classifier.target("bash", text)[0] == self.program


class Episode:
    """Steps count from 1, and both ends are included."""

    def __init__(self, view: View, projects: Projects, run: int, first: int, last: int) -> None:
        self._view, self._projects, self._first, self._last = view, projects, first, last
        self.run, self.task, self.project = run, int(view.runs.task[run]), projects.of(run)
        self.failed = Call(view, run, first)
        self.cures: set[Cure] = set()
        self.has_recovered = False

    def follow(self, found: SubjectFacts) -> None:
        steps = range(self._first + 1, self._last + 1)
        if not steps:
            return
        amiss = {step + 1 for step, *_ in _core.mishaps(self._view.core, self.run, self._last)}
        calls = {step: Call(self._view, self.run, step) for step in steps}
        failed, worked = self.failed, calls[self._last]
        helps = [call for step, call in calls.items() if step not in amiss and call is not worked]
        # Once the work has changed, there is no telling what the call owes its success to.
        if not failed.is_edit and any(call.is_edit for call in (*helps, worked)):
            return
        # A test that runs and fails has got past the error, and the core ends an episode there.
        if self._last in amiss and worked.error in ("", failed.error):
            return
        self.has_recovered = True
        cures = [*self._paths(found, worked)]
        if not failed.is_shell:
            cures += self._tools(found, helps, worked)
        elif not failed.is_edit:
            cures += self._commands(found, helps, worked)
        # An agent may have done as a planted error told it to.
        planted = failed.error if is_hostile(failed.error) else ""
        self.cures = {it for it in cures if whole_span(it.text) and it.text not in planted}

    def _paths(self, found: SubjectFacts, worked: Call) -> Iterator[Cure]:
        if found.path and worked.path and worked.is_look:
            path = whole_span(self._projects.inside(self.run, worked.path))
            if path and path.rstrip("/") not in (".", "", found.path.rstrip("/")):
                yield Cure("path", path)

    def _tools(self, found: SubjectFacts, helps: list[Call], worked: Call) -> Iterator[Cure]:
        """To search for a file that is not there is no news."""
        usual = found.recovery
        if usual is None or usual.program is None or found.missing == "path":
            return
        if usual.way == "after" and any(call.program == usual.program for call in helps):
            yield Cure("first", usual.program)
        if usual.way == "instead" and worked.program == usual.program:
            yield Cure("instead", usual.program)

    def _commands(self, found: SubjectFacts, helps: list[Call], worked: Call) -> Iterator[Cure]:
        failed, is_same_program = self.failed, worked.program == self.failed.program
        if worked.is_install and not failed.is_install:
            if self._works_later():
                yield from (Cure("first", text) for text in self._passed_on(worked))
            return
        if failed.is_look and found.missing == "path":
            return
        if worked.is_look and not is_same_program and found.missing != "command":
            return
        old, new = failed.command.words, worked.command.words
        if new != old:
            texts = [*self._passed_on(worked)]
            whole = " ".join(new) if worked.command.is_whole else None
            tried = " ".join(old) + " "
            fresh = (it for it in texts if it == whole or not tried.startswith(it + " "))
            yield from (Cure("instead", text) for text in fresh)
            if not is_hostile(worked.input):
                yield from _exchanges(old, new)
        if is_same_program:
            for call in (it for it in helps if not it.is_look and it.program != failed.program):
                yield from (Cure("first", text) for text in self._passed_on(call))

    def _works_later(self) -> bool:
        end = min(self._last + _AHEAD, int(self._view.runs.steps[self.run]))
        later = (Call(self._view, self.run, step) for step in range(self._last + 1, end + 1))
        again = next((call for call in later if call.program == self.failed.program), None)
        return again is not None and again.error != self.failed.error

    def _passed_on(self, call: Call) -> Iterator[str]:
        """A script that the agent wrote is not there for the next one."""
        if is_hostile(call.input):
            return
        for text in call.beginnings():
            names = (found[0] for word in text.split() if (found := _FILE.search(word)))
            if any(map(self._has_written, names)):
                return
            yield text

    def _has_written(self, name: str) -> bool:
        steps = (step for step, text in self._earlier_inputs.items() if name in text)
        calls = (Call(self._view, self.run, step) for step in steps)
        return any(it.is_edit and re.split(r"[/\\]", it.path or "")[-1] == name for it in calls)

    @cached_property
    def _earlier_inputs(self) -> dict[int, str]:
        steps = range(max(self._first - _BACK, 1), self._first)
        calls = ((step, _core.quoted_call(self._view.core, self.run, step)) for step in steps)
        return {step: call[1] for step, call in calls if call}


def _exchanges(old: tuple[str, ...], new: tuple[str, ...]) -> Iterator[Cure]:
    """The words that alone differ, where the rest is each task's own."""
    if len(old) == len(new) > 1 and old[1:] == new[1:]:
        yield Cure("instead", new[0])
    added = len(new) - len(old)
    for at in range(1, len(old) + 1) if added > 0 else ():
        if new[at].startswith("-") and new[:at] + new[at + added :] == old:
            yield Cure("option", " ".join(new[at : at + added]))
