"""Telling an agent that it repeats itself, and stopping it if nothing new comes of that.

Searching and reading never stop a run while they bring something new. These do:

- One call with one result, after 3 warnings. A new command or output starts the count again.
- A check that fails in the same way after each edit, after 4 warnings. A new output from another
  command starts the count again.
- 24 commands in a row that were all run before with the same results, with warnings from 12. A new
  command or output, or a `sleep`, starts the count again.
"""

import re
from collections import Counter
from dataclasses import replace

from markov_fast.agent.bash import Execution
from markov_fast.agent.runtime import Stopped
from markov_fast.api.monitor import Monitor

# How often a loop is pointed out, with nothing new in between, before the turn is stopped.
_WARNINGS = {"degenerate": 3, "failure": 4}
# A round too long for the monitor shows as a row of commands that all have known results.
_STALE_WARNING, _STALE_STOP = 12, 24
_WAITS = re.compile(r"\b(?:sleep|wait)\b")


class Repetition:
    """Watches the commands of one task, whose first is step `steps_before + 1` of its run."""

    def __init__(self, steps_before: int) -> None:
        self._monitor, self._shift = Monitor(), steps_before
        self._calls, self._outputs = set[int](), {hash("")}
        self._warnings = Counter[str]()
        self._stale = 0
        self._fault = ""

    def observe(self, command: str, result: Execution) -> str:
        """What to tell the agent, if anything."""
        output = result.output or result.note
        loop = self._monitor.observe("bash", command, result.exit_code != 0, output)
        call, said = hash((command, output)), hash(output.strip())
        is_new_call, is_new_output = call not in self._calls, said not in self._outputs
        self._calls.add(call)
        self._outputs.add(said)
        self._stale = 0 if is_new_call or _WAITS.search(command) else self._stale + 1
        if loop and loop.type in _WARNINGS:
            first, last = loop.first_step + self._shift, loop.last_step + self._shift
            self._warnings[loop.type] += 1
            if self._warnings[loop.type] > _WARNINGS[loop.type]:
                self._fault = f"stayed in a {loop.type} loop since step {first}"
            return replace(loop, first_step=first, last_step=last).message
        if is_new_output:
            self._warnings.clear()
        elif is_new_call:
            # A search that finds nothing is news. An edit that mends nothing is not.
            del self._warnings["degenerate"]
        if self._stale < _STALE_WARNING:
            return ""
        if self._stale >= _STALE_STOP:
            self._fault = f"repeated {self._stale} commands in a row with nothing new to show"
        return (
            f"Your last {self._stale} commands had all been run before, with the same results. "
            "Save what you need in the state, and do something different."
        )

    def forgive(self) -> None:
        """Start counting afresh, as when a task is carried on."""
        self._warnings.clear()
        self._stale, self._fault = 0, ""

    def stop_if_stuck(self) -> None:
        if self._fault:
            raise Stopped("stuck", f"Stopped: the agent has {self._fault}.")
