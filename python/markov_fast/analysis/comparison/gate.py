"""Conditions such as `steps>+10%`, which fail a build only when the evidence is clear."""

import math
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
from markov_fast.analysis.comparison.matchup import METRICS
from markov_fast.analysis.intervals import ALWAYS_ZERO
from markov_fast.analysis.plain_data import Undefined
from markov_fast.errors import InputError

_RULE = re.compile(r"\s*(.+?)\s*([<>])=?\s*([+-]?)\$?(\d+\.?\d*|\.\d+)\s*(%|pp|points?|)\s*")
_SPELLINGS = {"expected_steps": "steps", "p_success": "success", "cost_usd": "cost"}
_NOT_SHARES = ("steps", "cost", "score", "thrash_score")

GateStatus: TypeAlias = Literal["failed", "passed", "too few runs"]


class GateFacts(NamedTuple):
    status: GateStatus
    low: float = math.nan
    high: float = math.nan


class Gate:
    def __init__(self, rule: str, clusters: Iterable[str]) -> None:
        figures = [*METRICS, *clusters]
        found = _RULE.fullmatch(rule.replace("−", "-")) if isinstance(rule, str) else None
        if not found:
            raise InputError(
                f"the gate {rule!r} is not a figure, < or >, and a change. Examples: "
                "'steps>+10%', 'success<-5pp', 'cost>+0.25'."
            )
        name, relation, sign, size, unit = found.groups()
        wanted = _SPELLINGS.get(name.lower(), name.removeprefix("clusters."))
        named = [f for f in figures if f == wanted] or [
            figure for figure in figures if figure.lower() == wanted.lower()
        ]
        if not named:
            raise InputError(f"the gate {rule!r} names no figure. Use {', '.join(figures)}.")
        if unit.startswith("p") and named[0] in _NOT_SHARES:
            raise InputError(f"the gate {rule!r} has points, but {name} is not a share. Use %.")
        if relation == "<" and not sign and float(size):
            # Read as a change, `success<80%` would fail nearly every candidate.
            raise InputError(
                f"the gate {rule!r} bounds the change from the baseline, not the level, so it "
                f"needs a sign: '{name}<-{size}{unit}'."
            )
        self.rule, self.figure, self.is_relative = rule, named[0], unit == "%"
        self.bound, self.is_upper = float(sign + size) / (100 if unit else 1), relation == ">"

    def check(self, comparison: ComparisonFacts) -> GateFacts:
        found = (comparison.clusters | comparison.metrics)[self.figure]
        if found.verdict == "too few runs":
            return GateFacts("too few runs")
        if found.low is ALWAYS_ZERO:
            return self._judged(0.0, 0.0)
        change = found.relative if self.is_relative else found
        low, high = change.low, change.high
        if isinstance(low, Undefined) or isinstance(high, Undefined):
            reason = low.reason if isinstance(low, Undefined) else "it has no interval"
            raise InputError(
                f"the gate {self.rule!r} cannot be applied to {comparison.candidate!r}: {reason}."
            )
        return self._judged(low, high)

    def _judged(self, low: float, high: float) -> GateFacts:
        is_failed = low > self.bound if self.is_upper else high < self.bound
        return GateFacts("failed" if is_failed else "passed", low, high)
