"""How often `compare` and `trend` are wrong, on real runs.

`python -m benches.calibration ARCHIVES` is for `compare`. ARCHIVES is a folder that holds
`swebench_verified` and `tau_airline`. `python -m benches.calibration --trend SOURCE...` is for
`trend`, on any sources of runs.
"""

from __future__ import annotations

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

import markov_fast as mf
from markov_fast.analysis.comparison.behaviour import Behaviour
from markov_fast.analysis.comparison.difference import Change, Difference
from markov_fast.analysis.comparison.matchup import Matchup
from markov_fast.analysis.pooling import StateGroups
from markov_fast.archive.view import View

ALPHA = 0.05
MINI, SWE_AGENT = "mini-swe-agent+gemini-3-pro", "swe-agent+claude-3.5-sonnet"
Random = np.random.Generator


@dataclass(frozen=True)
class Run:
    task: str
    states: tuple[str, ...]
    passed: bool | None
    cost: float | None


Sides = tuple[list[Run], list[Run]]


def read(folder: Path, taxonomy: str) -> dict[str, list[Run]]:
    archive, states, found = mf.load(folder, taxonomy=taxonomy), defaultdict(list), {}
    for event in archive.events().select(["run_id", "state"]).to_pylist():
        states[event["run_id"]].append(event["state"])
    for row in archive.runs().to_pylist():
        run = Run(row["task_id"], tuple(states[row["run_id"]]), row["passed"], row["cost_usd"])
        found.setdefault(row["variant"], []).append(run)
    return found


def compare(sides: Sides, seed: int) -> tuple[dict[str, Difference], Behaviour]:
    """The parts of `mf.compare` that make claims; the rest would triple the study's time."""
    runs = sides[0] + sides[1]
    events = {
        "run_id": np.repeat(np.arange(len(runs)), [len(run.states) for run in runs]),
        "state": [state for run in runs for state in run.states],
    }
    facts = {
        "run_id": np.arange(len(runs)),
        "variant": ["a"] * len(sides[0]) + ["b"] * len(sides[1]),
        "task_id": [run.task for run in runs],
        "passed": [run.passed for run in runs],
        "cost_usd": pa.array([run.cost for run in runs], pa.float64()),
    }
    with warnings.catch_warnings(action="ignore", category=mf.MarkovWarning):
        archive = mf.load(pa.table(events), runs=pa.table(facts), threads=1)
    view = View(archive)
    pair = Matchup(view, ("a", "b"), seed, 1 - ALPHA)
    groups = StateGroups(view.states, *view.counts().to_dict().values())
    figures = {
        name: found
        for name, found in (pair.metrics() | pair.clusters()).items()
        if found.verdict != "not available" and name != "limit_share"
    }
    return figures, Behaviour(view, groups, pair.design, 1 - ALPHA)


def split_tasks(runs: list[Run], random: Random) -> Sides:
    shuffled = [runs[at] for at in random.permutation(len(runs))]
    return shuffled[::2], shuffled[1::2]


def split_trials(runs: list[Run], random: Random) -> Sides:
    shuffled = sorted((runs[at] for at in random.permutation(len(runs))), key=lambda run: run.task)
    return shuffled[::2], shuffled[1::2]


def plant_retests(run: Run, random: Random) -> Run:
    """Three tests in ten are followed by another edit and test; one run in five begins by
    inspecting a JAR; a run costs 30% more; a fifth of the passes fail."""
    laps = (("EDIT", "TEST") * (s == "TEST" and random.random() < 0.3) for s in run.states)
    states = tuple(s for state, lap in zip(run.states, laps, strict=True) for s in (state, *lap))
    states = ("JAR_INSPECT",) * (random.random() < 0.2) + states
    passed = run.passed and random.random() > 0.2
    return replace(run, states=states, passed=passed, cost=run.cost and run.cost * 1.3)


def plant_repeats(run: Run, random: Random) -> Run:
    """Three calls in ten are made twice; three in five passes fail."""
    states = tuple(s for state in run.states for s in [state] * (1 + (random.random() < 0.3)))
    return replace(run, states=states, passed=run.passed and random.random() > 0.6)


def rejections(sides: Sides, seed: int) -> Iterator[tuple[str, bool]]:
    figures, behaviour = compare(sides, seed)
    yield from ((name, found.p_value <= ALPHA) for name, found in figures.items())
    yield "fingerprint", behaviour.fingerprint().p_value <= ALPHA
    yield "any transition", any(transition.changed for transition in behaviour.transitions(1))


def rejection_rates(
    runs: list[Run],
    split: Callable[[list[Run], Random], Sides],
    repeats: int,
    plant: Callable[[Run, Random], Run] | None = None,
) -> dict[str, float]:
    random, hits = np.random.default_rng(0), defaultdict(list)
    for seed in range(repeats):
        first, second = split(runs, random)
        second = [plant(run, random) for run in second] if plant else second
        for name, is_rejected in rejections((first, second), seed):
            hits[name].append(is_rejected)
    return {name: float(np.mean(found)) for name, found in hits.items()}


def changes(sides: Sides, seed: int) -> dict[str, Change]:
    figures, behaviour = compare(sides, seed)
    return figures | {f"steps in {s}": found for s, found in behaviour.steps_by_state().items()}


def coverage(first: list[Run], second: list[Run], tasks: int, repeats: int) -> dict[str, float]:
    """Of the difference over all shared tasks, by intervals from a sample of them."""
    partner = {run.task: run for run in second}
    pairs = [(run, partner[run.task]) for run in first if run.task in partner]
    truth = {name: found.delta for name, found in changes((first, second), 0).items()}
    random, hits = np.random.default_rng(0), defaultdict(list)
    for seed in range(repeats):
        drawn = [pairs[at] for at in random.integers(len(pairs), size=tasks)]
        a, b = ([replace(pair[s], task=str(n)) for n, pair in enumerate(drawn)] for s in (0, 1))
        for name, found in changes((a, b), seed).items():
            hits[name].append(found.low <= truth[name] <= found.high)
    return {name: float(np.mean(found)) for name, found in hits.items()}


def redated(archive: mf.Archive) -> Callable[[Random], mf.Archive]:
    """Deals the runs' dates out afresh. Runs without any get a time in one month."""
    events, runs = archive.events(), archive.runs()
    times = runs["started_at"].combine_chunks()
    if times.null_count:
        seconds = np.random.default_rng(0).integers(30 * 86_400, size=len(runs))
        times = pa.array(np.datetime64("2026-01-01", "s") + seconds)
    # Tables keep no turns, so estimates of cost go along as costs.
    runs = runs.drop_columns(["started_at", "cost_usd"])
    runs = runs.append_column("cost_usd", pa.array(View(archive).runs.cost_usd, from_pandas=True))

    def dealt(random: Random) -> mf.Archive:
        dated = runs.append_column("started_at", times.take(random.permutation(len(times))))
        with warnings.catch_warnings(action="ignore", category=mf.MarkovWarning):
            return mf.load(events, runs=dated)

    return dealt


def false_changes(archive: mf.Archive, repeats: int) -> float:
    """The share of archives with shuffled dates in which `trend` reports any change."""
    random, dealt = np.random.default_rng(0), redated(archive)
    return float(np.mean([bool(mf.trend(dealt(random), seed=n).changes) for n in range(repeats)]))


def print_trend_table(sources: list[Path], repeats: int) -> None:
    print("| Source | Runs | Series | Shuffles | With any change |\n|---|--:|--:|--:|--:|")
    for source in sources:
        archive = mf.load(source)
        one = mf.trend(redated(archive)(np.random.default_rng(0)))
        sizes = f"{one.runs:,} | {one.series_searched} | {repeats:,}"
        print(f"| `{source.name}` | {sizes} | {false_changes(archive, repeats):.1%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    study = parser.add_mutually_exclusive_group(required=True)
    study.add_argument("archives", type=Path, nargs="?")
    study.add_argument("--trend", type=Path, nargs="+", metavar="SOURCE")
    parser.add_argument("--repeats", type=int, default=2000)
    options = parser.parse_args()
    if options.trend:
        print_trend_table(options.trend, options.repeats)
        return
    repeats, fewer = options.repeats, options.repeats // 5
    swebench = read(options.archives / "swebench_verified", "coding")
    (airline,) = read(options.archives / "tau_airline", "tools").values()
    columns = {
        "False alarms, by task": rejection_rates(swebench[MINI], split_tasks, repeats),
        "Found, by task": rejection_rates(swebench[MINI], split_tasks, fewer, plant_retests),
        "False alarms, by trial": rejection_rates(airline, split_trials, repeats),
        "Found, by trial": rejection_rates(airline, split_trials, fewer, plant_repeats),
        "Coverage, 30 tasks": coverage(swebench[SWE_AGENT], swebench[MINI], 30, repeats),
    }
    print("| Figure |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for name in dict.fromkeys(name for column in columns.values() for name in column):
        cells = (f"{column[name]:.1%}" if name in column else "" for column in columns.values())
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
