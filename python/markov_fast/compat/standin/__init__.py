"""markov_fast's stand-in for Mark Pollack's `markov_agent_analysis` (`agent_control_theory`)."""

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
