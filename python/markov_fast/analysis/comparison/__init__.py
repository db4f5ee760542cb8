"""One variant against another. docs/comparing.md gives the designs.

- Intervals and blocks of tasks are as in `intervals.py`. Tests use 1,999 permutations, with
  p = (b + 1) ÷ 2,000. For a ratio, each task's residual from the common ratio is permuted.
- The fingerprint distance is each row's total variation, weighted by its traffic on both sides.
  Transitions are corrected by step-down max-T, and then for the candidates. A state that only one
  side visits shows only in `steps_by_state`. Past 40 states, the rarer ones become `(other
  states)`.
- A transition's part of the change in steps is v1[i] · ΔP[i,j] · (t0[j] - t0[i] + 1), averaged with
  the sides swapped, where v is visits and t is steps to the end. This shows no cause, and moves
  toward an end tend to dominate it, so read `steps_by_state` first.
"""
