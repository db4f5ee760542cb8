"""A script as a user of markov_agent_analysis would write it. It knows nothing of markov_fast."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
from markov_agent_analysis import build_absorbing_chain_from_traces, diagrams
from markov_agent_analysis.figures import make_single_transition_matrix
from markov_agent_analysis.fundamental import compute_fundamental_matrix
from markov_agent_analysis.transitions import (
    apply_classify,
    build_transition_counts,
    normalize_to_probability_matrix,
)
from rules import STATES

CHILD = (
    "import markov_agent_analysis.validation as v; print(v.run_stationarity_test.__module__[:20])"
)


def main(label, out):
    rows = [
        ("v1.5", "pet", run, seq, tool, "")
        for seq, tool in enumerate(["Read", "Read", "TodoWrite", "Read", "Bash"])
        for run in ("pet_r1", "pet_r2")
    ]
    keys = ["variant", "item_id", "trace_id"]
    tools = pd.DataFrame(rows, columns=[*keys, "global_seq", "tool_name", "tool_target"])
    items = tools[keys].drop_duplicates().assign(passed=True)
    classified = apply_classify(
        tools, lambda tool, target: STATES[tool == "Bash"], excluded_tools={"TodoWrite"}
    )
    steps = []
    for key in ("item_id", "trace_id"):
        Q, _, _ = build_absorbing_chain_from_traces(
            classified_df=classified,
            item_results_df=items,
            states=STATES,
            variant="v1.5",
            item_id_col=key,
        )
        steps.append(round(compute_fundamental_matrix(Q)[0].sum(), 6))
    print(label, *steps, flush=True)

    P = normalize_to_probability_matrix(build_transition_counts(classified, STATES)["v1.5"])
    make_single_transition_matrix(P, STATES, "v1.5", out / "heatmap-v1.5")
    figure, ax = diagrams.setup_ax(figsize=(6, 3))
    for x, state in zip((1.5, 4.5), STATES, strict=True):
        diagrams.draw_node(ax, x, 1, state, diagrams.COLORS[state], radius=diagrams.RADIUS)
    diagrams.draw_arrow(ax, 1.5, 1, 4.5, 1, rad=0.2, label="0.17", label_off=(0, -0.2))
    diagrams.draw_self_loop(ax, 1.5, 1, direction="top", label="0.83", label_off=0.2)
    for ending in ("png", "pdf"):
        figure.savefig(out / f"diagram.{ending}", facecolor=diagrams.BG)
    subprocess.run([sys.executable, "-c", CHILD], check=True)
    return 3


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
