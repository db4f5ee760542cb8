"""The signals and the loop types: their defaults, and what to do about each."""

from dataclasses import dataclass
from typing import Literal

LEVERS = {1: "prompt", 2: "knowledge", 3: "tool"}


@dataclass(frozen=True)
class Remedy:
    lever: Literal[1, 2, 3]
    """1: the prompt. 2: knowledge. 3: a deterministic tool."""
    text: str


@dataclass(frozen=True)
class SignalKind:
    threshold: float
    roles: tuple[str, ...]
    remedy: Remedy
    is_share: bool = True
    """Otherwise it is an amplification."""


@dataclass(frozen=True)
class LoopKind:
    pattern: str
    roles: tuple[str, ...]
    remedy: Remedy | None = None
    """None for a loop that is best left alone."""


SIGNALS = {
    "fix_loop": SignalKind(
        2.0,
        ("check", "change"),
        Remedy(2, "Write down the fixes for the errors that recur, or script them."),
        is_share=False,
    ),
    "search_loop": SignalKind(
        2.0,
        ("search",),
        Remedy(2, "Write down what it keeps looking for, and say where that is."),
        is_share=False,
    ),
    "explore_loop": SignalKind(
        2.0,
        ("explore",),
        Remedy(1, "Say where to start and when to stop reading, or supply a map of the project."),
        is_share=False,
    ),
    "never_verified": SignalKind(
        0.2, ("check", "change"), Remedy(1, "Require a check after the last change, and name it.")
    ),
    "knowledge_unread": SignalKind(
        0.5, (), Remedy(1, "Name the knowledge files, and say when to read them.")
    ),
    "late_write": SignalKind(
        0.5, ("change",), Remedy(3, "Supply scaffolding: a script that finds or makes the files.")
    ),
    "many_error_paths": SignalKind(
        0.1, (), Remedy(3, "Repair the environment and the tools before you tune the prompt.")
    ),
    "dominant_failure_path": SignalKind(
        0.8, (), Remedy(1, "Give it another strategy for that one kind of step.")
    ),
    "gives_up": SignalKind(
        0.5,
        ("check", "change"),
        Remedy(2, "Write down a way past the error that it stops on, or split the task."),
    ),
}

LOOPS = {
    "productive": LoopKind("Check, change, check", ("check", "change")),
    "friction": LoopKind(
        "Search after search, with nothing tried",
        ("search", "explore"),
        Remedy(2, "Write down where things are, or add a tool that finds them in one call."),
    ),
    "failure": LoopKind(
        "A check fails the same way after a change",
        ("check", "change"),
        Remedy(2, "Write down the cause of that error; have it diagnose before it edits again."),
    ),
    "diagnostic": LoopKind(
        "A check fails, and reading leads to a change that helps", ("check", "change")
    ),
    "degenerate": LoopKind(
        "One call is made again and again",
        (),
        Remedy(3, "Have the harness interrupt the third repeat; markov_fast.Monitor spots it."),
    ),
}
