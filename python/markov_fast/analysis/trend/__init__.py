"""Series by date, the dates at which they changed, and what else moved then.

1. For each series and day, a likelihood ratio scores two levels against one, with five runs on each
   side. It does so for the whole span, its halves and its quarters, to find a change that was soon
   undone. Steps and cost are scored as `x / (x + median)`, so that one huge run is not a change.
2. The runs are shuffled 999 times, by `--seed`, keeping the highest score of any series and date.
3. A change is reported if `p_adjusted` is at most 0.02, and its levels differ by 10% or 5 points.
   Each side is then searched again. Smaller steps are merged, weakest first.
4. A change takes the date of a stronger one if that fits about as well.

Past 1,024 runs, blocks of neighbours are shuffled whole. Past 96 days, 96 dates are searched, and a
change is then narrowed to its day. So only one pass over the events and a sort of the runs grow
with the archive, and memory does not grow with the number of programs or errors. `python -m
benches.trend` times a simulated year of up to a million runs.
"""
