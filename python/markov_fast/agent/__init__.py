"""Agents whose prompt does not grow. Needs the `agent` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from markov_fast.agent.requirements import require_extra

if TYPE_CHECKING:
    from markov_fast.agent.client import ModelClient
    from markov_fast.agent.runtime import (
        Budget,
        Completion,
        Limits,
        Model,
        Prompt,
        StepEvent,
        Stopped,
        Usage,
        run,
    )

__all__ = [
    "Budget",
    "Completion",
    "Limits",
    "Model",
    "ModelClient",
    "Prompt",
    "StepEvent",
    "Stopped",
    "Usage",
    "run",
]


def __getattr__(name: str) -> Any:
    # Late, so that `markov --help` is instant and works without the extra.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra()
    module = "client" if name == "ModelClient" else "runtime"
    return getattr(import_module(f"{__name__}.{module}"), name)
