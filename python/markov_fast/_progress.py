"""How far long work has come. The work says so here, and a terminal's progress bar looks."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

_Item = TypeVar("_Item")


class Stage(NamedTuple):
    label: str | None = None
    """None while there is nothing to wait for."""
    done: int = 0
    expected: int = 0


_now = Stage()


def now() -> Stage:
    return _now


def begin(label: str | None) -> None:
    """Names the work from here on."""
    _set(Stage(label))


@contextmanager
def stage(label: str | None) -> Iterator[None]:
    """Names the work within, and then goes back to the stage before."""
    before = _now
    begin(label)
    try:
        yield
    finally:
        _set(before)


def advance(done: int, expected: int) -> None:
    """The core calls this too, with nothing expected where it cannot tell."""
    if expected:
        _set(Stage(_now.label, done, expected))


def tracked(items: Collection[_Item]) -> Iterator[_Item]:
    """Fills the bar of the present stage as the items are taken."""
    before = _now
    for done, item in enumerate(items):
        advance(done, len(items) if len(items) > 1 else 0)
        yield item
    _set(before)


def _set(stage: Stage) -> None:
    global _now
    _now = stage
