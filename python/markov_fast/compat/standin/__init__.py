"""markov_fast's stand-in for Mark Pollack's `markov_agent_analysis` (`agent_control_theory`).

That library is called upstream here. Frames may have any index, extra columns, no rows, and object,
string or categorical columns. A trace is the rows that share `variant` and `item_id`, in order of
`global_seq`, so the runs of one item are interleaved. The two validation tests use `trace_id`
whenever it is there. A `Taxonomy` drops no call, and its `OTHER` is a label outside `states` unless
it is listed.

The pipeline's reports are `markov-findings.md` and `verification-report.md`. Its figures are
`transition-probability-matrix`, `fundamental-matrix-analysis`, `loop-amplification`,
`intervention-delta` and `context-window-impact`; with `enable_sankey`, also `sankey-flow-<variant>`
and `sankey-flow-comparison`.

These are guesses. None is known to be upstream's behaviour:

- Input: rows are sorted by `global_seq`, with ties in row order. Calls without a variant or key are
  left out, with a warning.
- `apply_classify`: no tool is excluded by default. A null tool or target is passed as "". The index
  is kept.
- Labels outside `states`: counts skip the pairs that hold one. The absorbing chain drops those
  calls first.
- Verdicts: a trace fails if it has no item row or a null `passed`. Of duplicate item rows, the last
  counts. The pipeline's `p_success` leaves nulls out.
- `fundamental`: an unknown variant gives zero matrices. A singular I − Q raises
  `numpy.linalg.LinAlgError`.
- `lyapunov`: the module and its signatures. The table's columns are `state`, `V`, `visits`,
  `b_success`, `self_loop`, `dwell` and `cost_to_go`.
- The pipeline: the result's keys `count_matrices`, `p_matrices`, `expected_steps`, `p_success`,
  `cluster_pct` and `thrash`, each by variant; the reports' layout; `enable_sankey=True`.
- Variants: listed variants and delta pairs without data are skipped, and unlisted variants follow,
  sorted. `/` in a name becomes `_` in a file name. A figure with nothing to show is written, and
  says why.
- The thrash score: an edge is any count above zero. A lone state without a self-loop is skipped.
  The highest score comes first.
- The second-order test: `mean_kl_corrected` takes (k − 1) ÷ (2 n ln 2) from each divergence, down
  to 0, where k is the current state's distinct successors. The verdict is adequate if `lr_pvalue` ≥
  0.05. Otherwise the corrected mean is held against 0.05 and 0.20.
- The stationarity test: the verdict follows upstream's early rule.
- `comparability`: starts are fractions. Variants are comparable if they share a commonest start. V
  may miss the mean length by 1%.
- `effects`: Welch's t at 95%. The detectable effect is (t₀.₉₇₅ + t₀.₈₀) sd √(2 ÷ n), with 2n − 2
  degrees of freedom.
- `load_journal`: it reads Agent Journal 1.x under `journal/` or `.agent-journal/`, and refuses 2.0.
  `item_id` is `itemSlug`, else `itemId`, else the run's id, which is also `trace_id`. `run_index`
  counts from 1 by start time. `total_tokens` includes cached and thinking tokens. A missing cost
  raises `ValueError` unless `require_cost=False`. A journal has no verdicts, so `passed` means
  FINISHED, with a warning.
- `load_trace_jsonl`: it takes a file or a folder, with one trace in each file. `passed` means that
  the file has a result line, with a warning.
- `tool_target`: the first of `file_path`, `path`, `command`, `pattern`, `skill` and `description`,
  not truncated.
- `diagrams`: the axes run from 0 to `figsize`. `label_off` is a distance or `(dx, dy)`.
"""

from markov_fast.compat._unspecified import unspecified as _unspecified
from markov_fast.compat.standin.comparability import (
    assert_start_states_comparable,
    check_v_matches_observed,
    empirical_start_distribution,
)
from markov_fast.compat.standin.effects import (
    effect_with_ci,
    minimum_detectable_effect,
    n_for_target_mde,
)
from markov_fast.compat.standin.figures import make_single_transition_matrix
from markov_fast.compat.standin.fundamental import (
    build_absorbing_chain_from_traces,
    compute_fundamental_matrix,
    compute_p_success,
)
from markov_fast.compat.standin.loaders import load_journal, load_trace_jsonl, tool_target
from markov_fast.compat.standin.lyapunov import drift_check, lyapunov_table, lyapunov_values
from markov_fast.compat.standin.pipeline import MarkovAnalysisPipeline
from markov_fast.compat.standin.sankey import make_sankey_flow
from markov_fast.compat.standin.transitions import (
    apply_classify,
    build_transition_counts,
    normalize_to_probability_matrix,
)
from markov_fast.compat.standin.validation import run_second_order_test, run_stationarity_test

cost_weighted_explore = _unspecified("cost_weighted_explore")

_SUBMODULES = (
    "canonical",
    "comparability",
    "diagrams",
    "effects",
    "explore_quality",
    "figures",
    "fundamental",
    "loaders",
    "lyapunov",
    "pipeline",
    "sankey",
    "transitions",
    "validation",
)

__all__ = [
    "MarkovAnalysisPipeline",
    "apply_classify",
    "assert_start_states_comparable",
    "build_absorbing_chain_from_traces",
    "build_transition_counts",
    "check_v_matches_observed",
    "compute_fundamental_matrix",
    "compute_p_success",
    "cost_weighted_explore",
    "drift_check",
    "effect_with_ci",
    "empirical_start_distribution",
    "load_journal",
    "load_trace_jsonl",
    "lyapunov_table",
    "lyapunov_values",
    "make_sankey_flow",
    "make_single_transition_matrix",
    "minimum_detectable_effect",
    "n_for_target_mde",
    "normalize_to_probability_matrix",
    "run_second_order_test",
    "run_stationarity_test",
    "tool_target",
]
