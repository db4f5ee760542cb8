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

A date's range is wider where the days vary more than independent runs would. The series are the 96
commonest programs, 48 pairs, 96 errors, 24 failing programs and 32 states. The commonest are those
in the most runs, and at least four, of a sample of 8,192. A change restates a stronger one of its
date if they share a program, or correlate by 0.4 or more.

The mix of runs is compared over seven days with runs on each side, and at least 20 runs. A value
has shifted if its share moved by 15 points and 2.5 standard errors. A column of the events counts
if it is constant in each run.
"""
