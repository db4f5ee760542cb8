"""Names that upstream has, but whose behaviour is not known."""

from collections.abc import Callable
from typing import NoReturn

from markov_fast.errors import MarkovError


class UnspecifiedError(MarkovError, NotImplementedError):
    """A part of markov_agent_analysis of which only the name is known."""


def unspecified(name: str) -> Callable[..., NoReturn]:
    """A function that refuses when called, so that a script which only imports it still runs."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise UnspecifiedError(
            f"{name} is unspecified: only its name in markov_agent_analysis is known, so "
            "markov_fast.compat does not implement it."
        )

    refuse.__name__ = refuse.__qualname__ = name.rpartition(".")[2]
    return refuse


def any_function_of(module: str) -> Callable[[str], Callable[..., NoReturn]]:
    """The `__getattr__` of a module whose every function is unspecified."""

    def find(name: str) -> Callable[..., NoReturn]:
        if name.startswith("_"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return unspecified(f"{module}.{name}")

    return find
