"""Absorbing chains, and the counts that they are fitted to.

A fitted chain's chances are unsmoothed shares of the counts, and of higher orders only the contexts
that occur become states. To solve it, the states are split into groups that all reach one another,
and these are solved in turn, starting from the ends:

- Up to 256 states, by dense elimination without subtraction (Grassmann, Taksar and Heyman). Nearly
  every digit is right, however rarely runs end.
- Paths, cycles and bands, by the same elimination in sparse form.
- Any other group, by BiCGSTAB preconditioned with Gauss-Seidel, or by elimination if that stalls.
  The error is at most 1e-9 per group: relative in steps, absolute in chances, and relative to their
  total in visits.

An iterative solve finds two results at a time, such as the steps and the chance of one end. From
262,144 states in a group, each has a thread. So more than two cores add little, and `visits`, which
is one result, gains little from a second. Every bit is the same on any number of cores.

Only `fundamental` forms N. Where a run may never end, a state's chances of the ends sum to less
than 1, and other states are unaffected. A row that misses 1 only by single precision is scaled like
a rounded one. One that sums to more, is all zero, or has a negative, infinite or NaN entry is
refused.
"""

from markov_fast.chain.bootstrap import bootstrap_chain
from markov_fast.chain.chain import Chain
from markov_fast.chain.counts import Counts

__all__ = ["Chain", "Counts", "bootstrap_chain"]
