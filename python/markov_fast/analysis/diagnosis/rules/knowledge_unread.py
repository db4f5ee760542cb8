"""Runs never read the files that the agent was given, and search for what is written there.

A run reads them if it enters a state with the role `knowledge`, or if a call that is not a change
names a path that matches `--knowledge`. A pattern matches at any depth, so `kb/*.md` matches
`/repo/kb/api.md`. It may hold `*`, `**`, `?` and `[a-z]`, and a folder matches itself and all that
is in it.
Example: with `--knowledge 'kb/*.md'`, no call of a run names a file in `kb`.
Value: the share of such runs.
Affects: their search steps.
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
