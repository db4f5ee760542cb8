"""A replay of the guard, in words."""

from dataclasses import dataclass

from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.stopping import (
    LEAST_PASSED_TASKS,
    LEAST_SAVED,
    LOOPS,
    MOST_LOST,
    MOST_LOST_IN_CHOOSING,
    Effect,
    LoopWarning,
    Stopping,
    is_estimate,
)
from markov_fast.report.wording import UNKNOWN, counted, dollars, listed, percent, whole_percent

_ORDINALS = {1: "first", 2: "second", 3: "third"}
_MOST_STEPS_NAMED = 5


@dataclass(frozen=True)
class WarnedRun:
    run_id: str
    variant: str
    warnings: tuple[LoopWarning, ...]
    command: str


@dataclass(frozen=True)
class WordedReplay(Stopping):
    summary: str
    recommended: str | None
    """The name of a rule that held on tasks which had no part in choosing it."""
    recommendation: str
    warned_runs: tuple[WarnedRun, ...]
    notes: tuple[str, ...]
    seed: int


def summary(found: Stopping) -> str:
    runs = counted(found.runs, "run")
    if not found.warnings:
        return f"The guard would have given no warning in {runs}."
    times = "once" if found.warnings == 1 else f"{found.warnings:,} times"
    return f"The guard would have warned {times}, in {found.runs_warned:,} of {runs}."


def extent(found: Stopping) -> str:
    parts = [counted(found.runs, "run"), counted(found.steps, "step")]
    if not isinstance(found.cost_usd, Undefined):
        parts.append("an estimated " * found.cost_is_estimate + dollars(found.cost_usd))
    if not isinstance(found.passes, Undefined):
        parts.append(counted(found.passes, "pass", "passes"))
    return listed(parts)


def when(rule: Effect) -> str:
    """When a rule stops a run."""
    if rule.kind == "max_steps":
        return f"after {counted(int(rule.limit), 'step')}"
    if rule.kind == "max_cost":
        return f"once it has cost {dollars(rule.limit)}"
    return f"at its {_ORDINALS[int(rule.limit)]} {rule.kind} warning"


def headers(found: Stopping) -> list[str]:
    cost = "estimated " * is_estimate(found) + "cost saved"
    return ["rule", "runs stopped", "steps saved", cost, "passes lost"]


def cells(rule: Effect) -> list[str]:
    """Under `headers`."""

    def with_share(amount: str, share: float | Undefined) -> str:
        return f"{amount} ({percent(share)})" if share else amount

    lost = UNKNOWN if isinstance(rule.passes_lost, Undefined) else f"{rule.passes_lost:,}"
    return [
        rule.name if rule.name != rule.kind else f"{rule.name} ({rule.limit:g})",
        f"{rule.runs_stopped:,}",
        with_share(f"{rule.steps_saved:,}", rule.steps_saved_share),
        with_share(dollars(rule.cost_saved_usd), rule.cost_saved_share),
        with_share(lost, rule.passes_lost_share),
    ]


def recommendation(found: Stopping) -> str:
    trial, none = found.trial, "No rule is recommended"
    if trial.outcome == "no_verdicts":
        return f"{none}: no run has a verdict, so what stopping would lose is unknown."
    if trial.outcome == "few_passes":
        return (
            f"{none}: to choose one on half of the tasks and test it on the others takes "
            f"{LEAST_PASSED_TASKS} tasks with a pass in each half."
        )
    first, second = trial.tasks
    if trial.held_out is None:
        return (
            f"{none}: on the {counted(first, 'task')} used for choosing, none saves "
            f"{whole_percent(LEAST_SAVED)} of the {found.measure} and loses at most "
            f"{whole_percent(MOST_LOST_IN_CHOOSING)} of the passes."
        )
    rule = trial.held_out
    saved = f"{percent(rule.steps_saved_share)} of the steps"
    if found.measure == "cost":
        cost = "estimated " * is_estimate(found) + "cost"
        saved += f" and {percent(rule.cost_saved_share)} of the {cost},"
    result = (
        f"on {first:,} tasks, and on the other {second:,} it saves {saved} and loses "
        f"{counted(rule.passes_lost or 0, 'pass', 'passes')} ({percent(rule.passes_lost_share)}"
    )
    if trial.outcome == "holds":
        reach = f"the 95% interval reaches {percent(trial.most_lost_share or 0)}"
        return f"Stop a run {when(rule)}. This rule was chosen {result}; {reach})."
    return (
        f"{none}. Stopping a run {when(rule)} was best {result}). To hold, it had to save "
        f"{whole_percent(LEAST_SAVED)} of the {found.measure} and lose at most "
        f"{whole_percent(MOST_LOST)}."
    )


def warned(run: WarnedRun) -> str:
    kinds = [kind for kind in LOOPS if any(it.type == kind for it in run.warnings)]
    steps = [f"{it.step:,}" for it in run.warnings[:_MOST_STEPS_NAMED]]
    if more := len(run.warnings) - len(steps):
        steps.append(f"{more:,} more")
    return f"{listed(kinds).capitalize()}: after step{'s' * (len(steps) > 1)} {listed(steps)}"


def notes(found: Stopping, has_roles: bool) -> list[str]:
    is_judged = not isinstance(found.passes, Undefined)
    is_priced = not isinstance(found.cost_usd, Undefined)
    spread = found.runs_with_spread_cost
    said = {
        "A rule such as `failure_2` stops a run at its second warning of that type. The hook "
        "itself only warns, and not of friction, which is often ordinary work.": True,
        "What is saved is all that came after the stop. A stopped run that passed counts as lost, "
        "even if its work was done by then.": is_judged,
        "What is saved is all that came after the stop, useful work and later prompts "
        "included.": not is_judged,
        f"Passes lost leave out {counted(found.runs_without_verdict, 'run')} without a "
        "verdict.": is_judged and found.runs_without_verdict > 0,
        f"Dollars leave out {counted(found.runs_without_cost, 'run')} without a cost.": is_priced
        and found.runs_without_cost > 0,
        f"Of {counted(spread, 'run')} only the total cost is known. It is spread evenly over the "
        "steps, though later ones tend to cost more.": spread > 0,
        "Most calls have no recorded output, so their loops are approximate.": found.approximate,
        "The states have no roles, so failure and friction loops cannot be seen.": not has_roles,
    }
    return [note for note, applies in said.items() if applies]
