"""Finds three laps or more of searching and then reading, with no change or check between.

The agent cannot find what it needs, and tries nothing while it looks.
Example: `SEARCH READ SEARCH READ SEARCH READ`.
"""

from markov_fast.analysis.diagnosis.rule import LoopRule, Remedy

REMEDY = Remedy(2, "Write down where things are, or add a tool that finds them in one call.")
RULE = LoopRule(2, REMEDY, roles=("search", "explore"))
