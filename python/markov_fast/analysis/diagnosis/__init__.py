"""What a variant's runs waste steps on, and what to change. docs/diagnosis.md has the rules.

Loops:

- A step counts towards the first of `failure`, `degenerate`, `friction`, `diagnostic` and
  `productive` that holds it. The check that opens a loop is not one of its steps, and in a
  degenerate loop only the repeats are.
- Failures without a signature are the same if their calls and outputs are.
- Without `error_signature` or `output_hash`, a failure loop is one command failing again, and a
  degenerate loop is one call within 2 steps, except accepted edits.
- It is a failure loop too if a round ends with a script, something changes, and the next round runs
  it first, or in the same place, with the same output. A script is a program run by an interpreter,
  `go run`, `cargo run`, `curl` or `./NAME`. Suites, builds and linters are left out, as is a script
  that prints nothing or ends with `3 passed`, `OK` or the like. A right answer that does not say so
  looks like a wrong one.

Tests:

- Transitions of failures and successes, and of early and late steps, differ at 5% after Holm's
  correction, by a score test with its variance over tasks.
- Early prediction scores a run by the likelihood ratio of a failure and a success chain, in five
  folds by task, on up to 1,000 runs of each kind. The AUCs have joint intervals, and stand beside
  those of the length so far (0.5) and of the final length.
- Orders are scored in five folds by task, each smoothed towards the one below. Drift is the total
  variation between the chains before and after half the mean length.

To bound memory, errors are first counted in 65,536 buckets, of which the 256 fullest are examined.
Routines are sought among the 127 busiest programs.
"""
