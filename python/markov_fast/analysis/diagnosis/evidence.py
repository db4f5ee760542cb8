"""Narrows a finding to the part that is shown to be waste."""

from dataclasses import replace

import numpy as np

from markov_fast.analysis.diagnosis.cohort import Cohort
from markov_fast.analysis.diagnosis.findings import LoopFacts, SignalFacts, against_the_rest
from markov_fast.analysis.diagnosis.rule import LEAST_SHARE, Waste
from markov_fast.analysis.diagnosis.rules import LOOPS, SIGNALS
from markov_fast.analysis.plain_data import Undefined


def shown_waste(cohort: Cohort, name: str) -> Waste | None:
    """None if the rule needs no evidence, or has too little."""
    evidence = (SIGNALS.get(name) or LOOPS[name]).evidence
    waste = evidence(cohort) if evidence else None
    return waste if waste and waste.steps.sum() >= LEAST_SHARE * cohort.total_steps else None


def as_finding(cohort: Cohort, found: SignalFacts | LoopFacts) -> SignalFacts | LoopFacts | None:
    """None if the rule did not fire, or what it counts may all be work."""
    rule = SIGNALS.get(found.name) or LOOPS[found.name]
    if not found.association or not rule.evidence:
        return found if found.association else None
    if not (waste := shown_waste(cohort, found.name)):
        return replace(found, is_doubtful=True) if rule.is_proven else None
    affected, steps = waste.steps > 0, int(waste.steps.sum())
    found = replace(
        found,
        runs=int(np.count_nonzero(affected)),
        steps=steps,
        at_stake=waste.steps,
        examples=cohort.examples(affected, waste.steps, waste.locate),
        association=against_the_rest(cohort, affected),
    )
    if isinstance(found, SignalFacts):
        return replace(found, facts={**found.facts, **waste.facts})
    share, cost = steps / cohort.total_steps, found.cost_usd
    if not isinstance(cost, Undefined):
        cost *= share / found.step_share
    is_doubtful = found.doubt == "no_outputs" and _are_reads(cohort, found)
    return replace(found, step_share=share, cost_usd=cost, is_doubtful=is_doubtful)


def _are_reads(cohort: Cohort, found: LoopFacts) -> bool:
    """Of most examples. Without outputs, paging through a file looks like reading it again."""
    view = cohort.view
    steps, reads = view.state_codes(), view.codes(view.roles.get("explore", ()))
    runs = (int(np.flatnonzero(view.rows == it.row)[0]) for it in found.examples)
    firsts = (
        steps.codes[steps.starts[run] + it.first_step - 1]
        for run, it in zip(runs, found.examples, strict=True)
    )
    return 2 * sum(code in reads for code in firsts) > len(found.examples)
