"""A bill in sentences."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from markov_fast.analysis.cost.bill import UNKNOWN, Bill
from markov_fast.analysis.cost.dearest import DearRunFacts
from markov_fast.analysis.cost.doubts import Doubts, SomeRuns
from markov_fast.analysis.plain_data import Undefined
from markov_fast.report.sentences.cost_findings import CostFinding
from markov_fast.report.sentences.prices import disagreement, some_of, unpriced_sentence
from markov_fast.report.sentences.time_spent import WordedTime
from markov_fast.report.wording import compact, counted, dollars, listed

_MOST_OF_A_KIND = 2
_FEW_PROJECTS = 20
_NOTABLE = 0.01


@dataclass(frozen=True)
class DearRun(DearRunFacts):
    command: str
    """Opens it."""


@dataclass(frozen=True)
class WordedCost(Bill):
    summary: str
    findings: tuple[CostFinding, ...]
    dearest_runs: tuple[DearRun, ...]
    unpriced_models: dict[str, int]
    """With the runs that use each and record no cost."""
    notes: tuple[str, ...]
    """What the figures rest on, and what they leave out."""
    input_notes: tuple[str, ...]
    time: WordedTime | Undefined

    @property
    def extent(self) -> str:
        days = [day for day in self.by_day if day != UNKNOWN]
        span = f"{' to '.join(dict.fromkeys([days[0], days[-1]]))}." if days else ""
        kinds = {
            "read from the cache": self.tokens.cache_read,
            "written to it": self.tokens.cache_write,
            "of other input" if self.tokens.cache_read else "of input": self.tokens.input,
            "of output": self.tokens.output,
        }
        tokens = listed([f"{compact(count)} {kind}" for kind, count in kinds.items() if count])
        return f"{span} Tokens: {tokens}.".lstrip() if tokens else span

    def best_findings(self, most: int) -> list[CostFinding]:
        """No one kind crowds out the others."""
        seen: Counter[str] = Counter()
        varied = []
        for finding in self.findings:
            seen[finding.name] += 1
            if seen[finding.name] <= _MOST_OF_A_KIND:
                varied.append(finding)
        return varied[:most]

    @property
    def shares_projects(self) -> bool:
        """A harness may give every run a folder of its own, which then says nothing."""
        return len(self.by_project) <= max(_FEW_PROJECTS, self.runs / 2)

    def place_of(self, run: DearRun) -> str:
        """What tells it from other runs, if anything does."""
        project = run.project if self.shares_projects and len(self.by_project) > 1 else None
        return project or run.variant * (len(self.by_variant) > 1)

    def breakdowns(self) -> dict[str, dict[str, float]]:
        """Those that have something to tell."""
        named = {"model": self.by_model, "project": self.by_project, "variant": self.by_variant}
        if not self.shares_projects:
            del named["project"]
        return {name: parts for name, parts in named.items() if set(parts) - {UNKNOWN}}


def summary(bill: Bill) -> str:
    if isinstance(bill.total_usd, Undefined):
        return f"The cost is not known: {bill.total_usd.reason}."
    priced, total = bill.recorded_runs + bill.estimated_runs, dollars(bill.total_usd)
    runs = counted(bill.runs, "run") if priced == bill.runs else f"{priced:,} of {bill.runs:,} runs"
    if not bill.estimated_runs:
        return f"{runs} cost {total}, as recorded."
    if not bill.recorded_runs:
        return f"{runs} cost an estimated {total}."
    recorded, estimated = dollars(bill.recorded_usd), dollars(bill.estimated_usd)
    return f"{runs} cost {total}: {recorded} recorded, and {estimated} estimated."


def notes(bill: Bill, doubts: Doubts) -> tuple[str, ...]:
    return (*_left_out(doubts), *_basis(bill, doubts), *_own_prices(doubts))


def _of(runs: SomeRuns) -> str:
    return f"Run {runs.first}" if runs.count == 1 else f"{runs.count:,} runs, such as {runs.first},"


def _has(runs: SomeRuns) -> str:
    return f"{_of(runs)} {'has' if runs.count == 1 else 'have'}"


def _left_out(doubts: Doubts) -> Iterator[str]:
    if doubts.unpriced_models:
        yield unpriced_sentence(doubts.unpriced_models, "those tokens are left out of the total")
    if doubts.contradictory:
        yield (
            f"{_has(doubts.contradictory)} usage that cannot be right: a figure below zero, or "
            "more cached input than input. It is left out, unless a recorded cost covers it."
        )
    if doubts.with_low_totals:
        yield (
            f"{_has(doubts.with_low_totals)} usage that goes backwards: its total is less than its "
            "turns used. The turns are counted."
        )
    if doubts.without_usage:
        yield f"{_has(doubts.without_usage)} neither a cost nor tokens, and no part in the total."
    if doubts.lacking_a_total:
        yield f"{_has(doubts.lacking_a_total)} tokens for input or output only, and so no estimate."
    if doubts.with_silent_turns:
        yield f"{_has(doubts.with_silent_turns)} turns without usage, so the estimate is too low."
    if doubts.skipped:
        yield "Some input was skipped. What it used is missing, unless its run records a total."


def _basis(bill: Bill, doubts: Doubts) -> Iterator[str]:
    if bill.estimated_runs:
        yield "Estimates are tokens at API prices. On a subscription, they are not your bill."
    if bill.estimated_runs and (gap := disagreement(doubts.estimate_over_record)):
        yield gap
    if doubts.unrecorded_output_usd > _NOTABLE * (bill.total_usd or 0):
        yield (
            "Output tokens are a lower bound, as some replies were saved before they ended. Their "
            f"text suggests about {dollars(doubts.unrecorded_output_usd)} more."
        )
    if doubts.not_itemised:
        cause = "no usage for each turn" if doubts.has_details else "no details loaded"
        yield (
            f"{counted(doubts.not_itemised.count, 'run')} with {cause} cannot be itemised or give "
            "findings. Their cost by state follows the calls' own costs, or is spread evenly."
        )
    if doubts.estimated_from_totals:
        yield (
            "An estimate from a run's totals is rough: it takes one model, no long-context rate "
            "and five-minute cache writes."
        )
    if doubts.with_guessed_cache:
        yield (
            f"{_has(doubts.with_guessed_cache)} one figure for reads and writes of the cache. Its "
            "split between the two is a guess, and the dollars rest on it."
        )
    if doubts.divided_by_guess:
        yield (
            f"{_has(doubts.divided_by_guess)} a recorded cost and a model without a price. The "
            "cost is divided as if output cost five times input, and a cache read a tenth."
        )
    if UNKNOWN in bill.by_day:
        yield (
            f"{dollars(bill.by_day[UNKNOWN])} is from runs without times, whose day is `unknown`."
            + " Estimates for such runs use today's prices." * bool(bill.estimated_runs)
        )


def _own_prices(doubts: Doubts) -> Iterator[str]:
    def named(models: tuple[str, ...]) -> str:
        return some_of([f"`{model}`" for model in models])

    if doubts.unused_prices:
        yield f"No run uses {named(doubts.unused_prices)}, for which you gave prices."
    if doubts.partial_prices:
        yield (
            f"Your prices for {named(doubts.partial_prices)} leave out cached tokens. Those keep "
            "their published proportion to input or, for an unknown model, cost the same as input."
        )
