"""Frames to test with, and the stand-in under the name that scripts use."""

import importlib

import pandas as pd

from markov_fast.compat import install

install()
act = importlib.import_module("agent_control_theory")


def calls(*traces, variant="v"):
    """A classified frame with a trace for each string, and a state for each letter."""
    rows = [
        (variant, f"item{number}", seq, state)
        for number, trace in enumerate(traces)
        for seq, state in enumerate(trace)
    ]
    return pd.DataFrame(rows, columns=["variant", "item_id", "global_seq", "semantic_state"])


def raw(*traces, variant="v"):
    """As `calls`, with each letter as a tool's name."""
    frame = calls(*traces, variant=variant).rename(columns={"semantic_state": "tool_name"})
    return frame.assign(tool_target="")


def items(*passed, variant="v"):
    ids = [f"item{number}" for number in range(len(passed))]
    return pd.DataFrame({"variant": variant, "item_id": ids, "passed": list(passed)})


def by_tool(tool, target):
    return tool
