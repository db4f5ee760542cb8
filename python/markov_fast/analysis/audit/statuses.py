"""What a harness's word for the end of a run says of who is to blame."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from markov_fast.archive.view import View

_BREAKS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.VERBOSE)


# These are accidents whatever else is said.
_ACCIDENTS = _any_of(
    r"""infra | infrastructure | rate\ ?limit\w* | usage\ limit | too\ many\ requests | overloaded
    | throttl\w+ | quota | credits? | billing | unavailable | unauthori[sz]ed | outage | preempted
    | evicted | oom | oomkilled | out\ of\ memory | disconnected | bad\ gateway | econn\w+
    | (?:http|status|error|code)\ (?:40[1238]|429|5\d\d) | ^(?:429|5\d\d)$ | ^exit\ api$"""
)
# These are accidents if they come with a word for failing.
_MACHINERY = _any_of(
    r"""api | llm | provider | server | service | gateway | http | request | retry | connection
    | network | auth | authentication | docker | container | sandbox | pod | ssh | environment | env
    | runtime | setup | install | installation | healthcheck | harness | verifier | grader | reward
    | model\ (?:not|error) | internal | system"""
)
_FAILING = _any_of(
    r"""errors? | exception | fail\w* | crash\w* | time\ ?out | timed\ out | died | lost | reset
    | closed | refused"""
)
# The agent used up what it was given, or broke the rules.
_OWN_DOING = _any_of(
    r"""context | cost | budget | max | maximum | turns | steps | iterations? | too\ long
    | format | parse | parsing | stuck | loop"""
)
_CRASH = re.compile(
    r"(?:exit |unknown |agent |fatal |uncaught |unhandled )*"
    r"(?:error|errored|exception|crash|crashed)|error during execution|turn failed"
)
_STUCK = _any_of(r"stuck | in\ (?:a\ )?loop | loop\ detected | exit\ format | format\ error")


def _words(status: str) -> str:
    return " ".join(_BREAKS.sub(" ", status[:300]).lower().split())


def is_infrastructure(status: str) -> bool:
    """Whether the provider, the sandbox or the harness ended the run."""
    words = _words(status)
    if _ACCIDENTS.search(words) or _CRASH.fullmatch(words):
        return True
    return bool(_MACHINERY.search(words) and _FAILING.search(words)) and not _OWN_DOING.search(
        words
    )


def is_stuck(status: str) -> bool:
    """Whether the harness stopped an agent that went round in circles."""
    return bool(_STUCK.search(_words(status)))


def runs_whose_status(view: View, test: Callable[[str], bool]) -> NDArray[np.bool_]:
    passes: NDArray[np.bool_] = np.fromiter(map(test, view.exit_statuses), bool)
    return passes[view.runs.exit_status]


def ended_by_infrastructure(view: View) -> NDArray[np.bool_]:
    """A run that passed all the same is not one of them."""
    return runs_whose_status(view, is_infrastructure) & ~view.runs.passed


def commonest_statuses(
    view: View, among: NDArray[np.bool_] | slice = slice(None), most: int = 3
) -> dict[str, int]:
    names, counts = view.exit_statuses, np.bincount(view.runs.exit_status[among])
    stated = [(names[label], int(counts[label])) for label in np.flatnonzero(counts) if label]
    return dict(sorted(stated, key=lambda entry: (-entry[1], entry[0]))[:most])
