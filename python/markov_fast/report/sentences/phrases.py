"""The words for each rule of diagnosis."""

from collections.abc import Callable
from typing import NamedTuple

from markov_fast.report.wording import counted, listed, whole_percent


class Phrase(NamedTuple):
    says: Callable[..., str]
    """A clause, from the signal's value and the `facts` of its measurement."""
    idle: str = ""
    """Why there is no value, if no run is assessed."""
    compared: str = "These runs"


SIGNAL_PHRASES = {
    "fix_loop": Phrase(
        lambda laps: f"Once a check fails, it makes {laps:.1f} attempts in a row to fix it",
        "no change follows a failed check",
    ),
    "search_loop": Phrase(
        lambda steps, misses=0: (
            f"{misses:,} searches come in series that find nothing. " * bool(misses)
            + f"Once it starts searching, it goes on for {steps:.1f} steps"
        ),
        "no run does any searching",
    ),
    "explore_loop": Phrase(
        lambda steps, misses=0: (
            f"{misses:,} reads come in series that fail. " * bool(misses)
            + f"Once it starts exploring, it goes on for {steps:.1f} steps"
        ),
        "no run does any exploring",
    ),
    "never_verified": Phrase(
        lambda it, unchecked=0: (
            f"{counted(unchecked, 'run')} made changes and ran no check at all. " * bool(unchecked)
            + f"{whole_percent(it)} of the runs that make a change never check the last one"
        ),
        "no run makes a change",
    ),
    "knowledge_unread": Phrase(
        lambda it: f"{whole_percent(it)} of runs never read the knowledge files"
    ),
    "late_write": Phrase(
        lambda it: f"The median run takes {whole_percent(it)} of its steps before changing anything"
    ),
    "many_error_paths": Phrase(
        lambda it, states: (
            f"{listed(states)} each give at least {whole_percent(it)} of the failed calls"
            if it
            else "Calls fail in fewer than three states"
        )
    ),
    "dominant_failure_path": Phrase(
        lambda it, state, step_share: (
            f"{state}, with {whole_percent(step_share)} of the steps, gives {whole_percent(it)} "
            "of the failed calls"
        )
    ),
    "gives_up": Phrase(
        lambda it, usual_laps: (
            f"{whole_percent(it)} of failed runs stop in the middle of a repair"
            + (f", most often after {counted(usual_laps, 'attempt')}" if usual_laps else "")
        ),
        "no run failed short of a limit",
        compared="All runs that stop so",
    ),
}

LOOP_PHRASES = {
    "productive": "Check, change, check",
    "friction": "Search after search, with nothing tried",
    "failure": "A check fails the same way after a change",
    "diagnostic": "A check fails, and reading leads to a change that helps",
    "degenerate": "One call is made again and again",
}

DOUBTS = {
    "no_outputs": "without outputs, two parts of one file look alike",
    "unjudged_checks": "not all checks say whether they failed",
    "no_signatures": "without error messages, all failures of a command look alike",
}

NEEDS: dict[str, str | Callable[..., str]] = {
    "calls": "calls: no run made one",
    "changes": "changes: no run made one",
    "checks": "checks: no run made one",
    "errors": lambda least, count: f"{least} failed calls; there are {count}",
    "fitting_taxonomy": "a taxonomy that fits: most calls are unclassified",
    "inputs": "the text of calls: a tool_input column, loaded with details=True",
    "inputs_or_outputs": "the input or the output of calls",
    "judged_checks": "error flags on checks",
    "judged_steps": lambda least, share: (
        f"error flags on {least:.0%} of steps; {whole_percent(share)} have one"
    ),
    "knowledge": "the names of the knowledge files (knowledge= or --knowledge)",
    "roles": lambda *roles: f"a taxonomy with the role {' and '.join(roles)}",
    "verdicts": "verdicts: no run has one",
}


def word_for_the_agent(loop: str, first_step: int, last_step: int, laps: int) -> str:
    steps, attempts = f"steps {first_step} to {last_step}", "attempt" + "s" * (laps != 1)
    return {
        "failure": f"A check still fails in the same way after {laps} {attempts} to fix it "
        f"({steps}). Find the cause before you change anything else.",
        "degenerate": f"The same call has been made {laps} times with nothing new to show "
        f"({steps}). Do something different.",
        "friction": f"You have searched and read {laps} times over without trying anything "
        f"({steps}). Act on what you have found, or say what is missing.",
    }[loop]
