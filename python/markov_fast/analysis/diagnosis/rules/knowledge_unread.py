"""Finds runs that never read the files that the agent was given to read.

They search for what somebody has already written down, so those searches are at stake.
Example: with `kb/*.md` as the knowledge, no call of a run names a file in `kb`.
"""

from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule
from markov_fast.taxonomy import Taxonomy


def measure(cohort: Cohort, threshold: float) -> Measurement | Need:
    view, reads = cohort.view, cohort.columns["knowledge_steps"]
    if cohort.knowledge:
        named = view.core.knowledge_reads(cohort.knowledge)
        if named is None:
            return Need("inputs")
        reads = reads + named
    # A built-in taxonomy has the role whether or not this agent was given anything to read.
    elif cohort.lacks(("knowledge",)) or (
        not reads.any() and view.taxonomy == Taxonomy.load("flywheel")
    ):
        return Need("knowledge")
    has_steps, searches = cohort.steps > 0, cohort.columns["search_steps"]
    unread = has_steps & (reads == 0)
    steps = searches if searches.any() else cohort.columns["explore_steps"]
    share = cohort.resampler.share(unread, has_steps)
    return Measurement(share, has_steps, unread, steps, cohort.last(cohort.steps))


REMEDY = Remedy(1, "Name the knowledge files, and say when to read them.")
RULE = SignalRule(5, measure, REMEDY, threshold=0.5)
