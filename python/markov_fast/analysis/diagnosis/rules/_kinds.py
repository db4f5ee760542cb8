"""The rules that the core applies by itself, so that their files only describe them."""

from typing import NamedTuple

from markov_fast.analysis.diagnosis.rule import Remedy


class SubjectRule(NamedTuple):
    """Its remedy depends on how the agent recovered: see `report/sentences/named.py`."""

    order: int
    topic: str
    """The variant of the core's `Topic`."""


class CauseRule(NamedTuple):
    """A cause of failure. The file's name is the cause's, after `failure_`."""

    order: int
    remedy: Remedy
