"""Conditions such as `steps>+10%`, which fail a build only when the evidence is clear."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from markov_fast.analysis.comparison.difference import Difference
from markov_fast.analysis.comparison.units import NOT_SHARES, shown_change
from markov_fast.analysis.plain import Undefined
from markov_fast.analysis.wording import number
from markov_fast.errors import InputError

_RULE = re.compile(r"\s*(.+?)\s*([<>])=?\s*([+-]?)\$?(\d+\.?\d*|\.\d+)\s*(%|pp|points?|)\s*")
_SPELLINGS = {"expected_steps": "steps", "p_success": "success", "cost_usd": "cost"}


@dataclass(frozen=True)
class GateResult:
    rule: str
    status: Literal["failed", "passed", "too few runs"]
    reason: str


@dataclass(frozen=True)
class Gate:
    rule: str
    figure: str
    is_upper: bool
    bound: float
    is_relative: bool

    @classmethod
    def parse(cls, rule: str, figures: Sequence[str]) -> Gate:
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
        if unit.startswith("p") and named[0] in NOT_SHARES:
            raise InputError(f"the gate {rule!r} has points, but {name} is not a share. Use %.")
        if relation == "<" and not sign and float(size):
            # Read as a change, `success<80%` would fail nearly every candidate.
            raise InputError(
                f"the gate {rule!r} bounds the change from the baseline, not the level, so it "
                f"needs a sign: '{name}<-{size}{unit}'."
            )
        bound = float(sign + size) / (100 if unit else 1)
        return cls(rule, named[0], relation == ">", bound, unit == "%")

    def check(self, candidate: str, figures: Mapping[str, Difference]) -> GateResult:
        found = figures[self.figure]
        if found.verdict == "too few runs":
            return GateResult(self.rule, "too few runs", "not applied, for too few runs")
        change = found.relative if self.is_relative else found
        low, high = change.low, change.high
        if isinstance(low, Undefined) or isinstance(high, Undefined):
            reason = low.reason if isinstance(low, Undefined) else "it has no interval"
            raise InputError(
                f"the gate {self.rule!r} cannot be applied to {candidate!r}: {reason}."
            )
        if self.is_relative:
            span = f"{number(low * 100, sign=True)}% to {number(high * 100, sign=True)}%"
        else:
            span = f"{shown_change(self.figure, low)} to {shown_change(self.figure, high)}"
        is_failed = low > self.bound if self.is_upper else high < self.bound
        if is_failed:
            return GateResult(self.rule, "failed", f"failed, as all of {span} is past the bound")
        return GateResult(self.rule, "passed", f"passed, as not all of {span} is past the bound")
