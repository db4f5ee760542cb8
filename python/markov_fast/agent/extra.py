"""The check that the `agent` extra is installed."""

from importlib.util import find_spec

from markov_fast.errors import MarkovError


class MissingExtraError(MarkovError, ImportError):
    """The agent was used without its packages."""


def require_extra() -> None:
    if not all(map(find_spec, ("pydantic", "pydantic_ai", "textual"))):
        raise MissingExtraError("the agent needs its extra: pip install 'markov_fast[agent]'")
