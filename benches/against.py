"""This build against another: the rows, and what their timings say."""

from dataclasses import dataclass
from statistics import quantiles

import pytest

from benches import checks, router
from benches.rows import LIMITS, WORKLOADS
from benches.trials import OURS, Input, Trial, call
from benches.workloads import by_rules

# A difference counts if it is this large in the best times, and shows in three rounds of four.
LEAST_RATIO = 1.05
BUILDS = pytest.StashKey[list[str]]()

CSV = Input("calls.csv", call("inputs.text:write_text"), 1_000_000, least=2000)
JSON_LINES = Input("calls.jsonl", call("inputs.text:write_text"), 1_000_000, least=2000)
UTF_16 = Input("utf16.csv", call("inputs.text:write_text", encoding="utf-16"), 500_000, least=2000)


def rows() -> dict[str, Trial]:
    """Our side of every benchmark. A trial that several rows share has all their names."""
    named = [(row.name, row.ours) for row in WORKLOADS]
    for limit in LIMITS:
        ours = [trial for trial in limit.trials if trial.name.startswith(OURS)]
        named += [(limit.name + trial.name.removeprefix(OURS), trial) for trial in ours]
    named += [
        ("text-csv", by_rules(CSV)),
        ("text-csv-load", Trial(OURS, CSV, call("ours:load_in_full"), checks.size)),
        ("text-csv-utf16", by_rules(UTF_16)),
        ("text-jsonl", by_rules(JSON_LINES)),
        ("text-jsonl-load", Trial(OURS, JSON_LINES, call("ours:load_in_full"), checks.size)),
    ]
    for name in router.DATA_SETS:
        needs = None if name == "simulated" else router.REAL_REQUESTS
        for work in ("fit", "route"):
            how = call(f"router:{work}_once", name=name)
            named.append((f"router-{work}-{name}", Trial(OURS, None, how, router.check, needs)))
    names: dict[Trial, list[str]] = {}
    for name, trial in named:
        names.setdefault(trial, []).append(name)
    return {"+".join(shared): trial for trial, shared in names.items()}


@dataclass(frozen=True)
class Side:
    # Wall and CPU seconds of each round.
    times: list[tuple[float, float]]
    heap_mb: float

    @property
    def best(self) -> tuple[float, ...]:
        return tuple(map(min, zip(*self.times, strict=True)))


def markdown(timed: dict[str, tuple[Side, Side]]) -> str:
    lines = [
        "| Name | Other, s (CPU) | This, s (CPU) | This ÷ other | Middle half of rounds | Verdict "
        "| Other's heap, MB | This heap |",
        "|---|--:|--:|--:|--:|---|--:|--:|",
    ]
    for name, (other, this) in timed.items():
        ratio = this.best[0] / other.best[0]
        rounds = [a[0] / b[0] for a, b in zip(this.times, other.times, strict=True)]
        low, _, high = quantiles(rounds, method="inclusive")
        verdict = "same"
        if ratio > LEAST_RATIO and low > 1:
            verdict = "SLOWER"
        elif ratio < 1 / LEAST_RATIO and high < 1:
            verdict = "faster"
        times = " | ".join("{:.3g} ({:.3g})".format(*side.best) for side in (other, this))
        lines.append(
            f"| {name} | {times} | {ratio:.2f} | {low:.2f} to {high:.2f} | {verdict} "
            f"| {other.heap_mb:,.0f} | {this.heap_mb:,.0f} |"
        )
    return "\n".join(lines) + "\n"
