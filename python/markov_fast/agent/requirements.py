"""The check that the `agent` extra is installed."""

from importlib.util import find_spec

from markov_fast.errors import MissingExtraError


def require_extra() -> None:
    if not all(map(find_spec, ("pydantic", "pydantic_ai", "textual"))):
        raise MissingExtraError("the agent needs its extra: pip install '.[agent]' in your clone")
