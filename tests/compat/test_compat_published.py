"""The figures of the Code Coverage v3 study, from its own state sequences.

Recomputed from the study's state sequences, which are not distributed here: expected steps, 18
amplification bars, 30 heatmap cells, dwell times, cluster percentages and pass rates. Three labels
of its state diagram disagree with its own heatmaps, and the heatmaps are followed. Every `simple`
run starts in SHELL, so row 0 gives 118.1 steps for runs of 75.7.
"""

import json
import warnings

import pandas as pd
import pytest
from compat_support import act

from markov_fast import MarkovWarning


@pytest.fixture(scope="module")
def study(real_data):
    folder = real_data / "coverage_v3"
    calls, items = (pd.read_parquet(folder / f"v3_{n}.parquet") for n in ("classified", "items"))
    return calls, items, json.loads((folder / "expected_v3.json").read_text())


@pytest.fixture(autouse=True)
def _skip_rendering(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *args, **options: None)


def pipeline_figures(study, folder, prefix, **options):
    calls, items, expected = study
    states = expected["states"]
    pipeline = act.MarkovAnalysisPipeline(
        classify_fn=lambda tool, target: target,
        states=states,
        output_dir=folder,
        analysis_dir=folder,
        cluster_definitions=expected["clusters"],
        enable_sankey=False,
        **options,
    )
    results = pipeline.run(calls.rename(columns={"semantic_state": "tool_target"}), items)
    steps = results["expected_steps"]
    found = {f"{prefix}/drop_pct": 100 * (1 - steps["hardened-skills"] / steps["simple"])}
    for variant in steps:
        own = f"{prefix}/{variant}"
        Q, R, _ = act.build_absorbing_chain_from_traces(calls, items, states, variant, **options)
        table = act.lyapunov_table(Q, R, states)
        starts = act.empirical_start_distribution(calls, variant, **options)
        act.check_v_matches_observed(calls, variant, table["V"], states, **options)
        found[f"{own}/steps_row0"] = steps[variant]
        found[f"{own}/dwell_row0"] = table["dwell"].iloc[0]
        found[f"{own}/steps_from_observed_starts"] = (table["V"] * pd.Series(starts)).sum()
        found[f"pass_rate/{variant}"] = results["p_success"][variant]
        groups = {
            f"{own}/V": table["V"],
            f"{own}/p_success": act.compute_p_success(act.compute_fundamental_matrix(Q), R, states),
            f"{own}/amplification": results["amplification"][variant],
            f"cluster_pct/{variant}": results["cluster_pct"][variant],
        }
        for state, row in zip(states, results["p_matrices"][variant], strict=True):
            groups[f"{own}/P/{state}"] = dict(zip(states, row, strict=True))
        found |= {f"{group}/{k}": v for group, values in groups.items() for k, v in values.items()}
    return found


def misses(found, entries, prefixes):
    chosen = [entry for entry in entries if entry["id"].startswith(prefixes)]
    assert chosen
    return [
        (entry, found[entry["id"]])
        for entry in chosen
        if not abs(found[entry["id"]] - entry.get("published", entry.get("value")))
        <= entry["tolerance"]
    ]


def test_every_published_figure_is_reproduced_with_one_warning(study, tmp_path):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        found = pipeline_figures(study, tmp_path, "item")
    assert [warning.category for warning in seen] == [MarkovWarning]
    assert 'item_id_col="trace_id"' in str(seen[0].message)
    assert seen[0].filename == __file__
    assert misses(found, study[2]["published"], ("item/", "pass_rate/", "cluster_pct/")) == []
    assert misses(found, study[2]["unpublished"], "item/") == []


def test_runs_kept_apart_give_the_true_means_and_no_warning(study, tmp_path):
    found = pipeline_figures(study, tmp_path, "run", item_id_col="trace_id")
    assert found["run/simple/steps_from_observed_starts"] == pytest.approx(227 / 3)
    assert found["run/hardened-skills/steps_from_observed_starts"] == pytest.approx(164 / 3)
    assert misses(found, study[2]["unpublished"], "run/") == []


def test_validation_equals_upstreams_earlier_implementation(study):
    calls, _, expected = study
    order = act.run_second_order_test(calls, expected["states"])
    drift = act.run_stationarity_test(calls.sample(frac=1, random_state=0), expected["states"])
    found = {f"second_order/{key}": value for key, value in order.items()}
    found |= {f"stationarity/{key}": value for key, value in drift.items()}
    found |= {f"stationarity/frobenius/{row['variant']}": row["frobenius"] for row in drift["rows"]}
    assert misses(found, expected["unpublished"], ("second_order/", "stationarity/")) == []
    assert (order["verdict"], drift["verdict"]) == ("FIRST-ORDER ADEQUATE", "NON-STATIONARY")
