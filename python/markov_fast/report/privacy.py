"""What a report may say of other people's text."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

from markov_fast._sanitize import masked, printable
from markov_fast.analysis.diagnosis.cohort import Excerpt
from markov_fast.analysis.loaded import Loaded


def safe(text: str, most: int = 2000) -> str:
    """Masked and on one line. A long text loses its middle, since names often differ at the end."""
    text = printable(masked(text))
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def without_inputs(value: Any) -> Any:
    """The same result, less the text of every call that it quotes.

    A part that quotes in a way of its own has a method `unquoted`, which does this for it.
    """
    if hasattr(value, "unquoted"):
        return value.unquoted()
    if isinstance(value, Excerpt):
        return replace(value, call=None)
    if isinstance(value, Loaded):
        return replace(value, unclassified_calls=())
    if is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in fields(value) if not field.name.startswith("_")]
        return replace(value, **{name: without_inputs(getattr(value, name)) for name in names})
    if isinstance(value, dict):
        return {key: without_inputs(part) for key, part in value.items()}
    return tuple(map(without_inputs, value)) if type(value) is tuple else value
