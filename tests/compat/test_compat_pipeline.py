"""The pipeline, the drawings, and whole scripts."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from compat_support import act, by_tool, items, raw

import markov_fast as mf

STEMS = [
    "context-window-impact",
    "fundamental-matrix-analysis",
    "intervention-delta",
    "loop-amplification",
    "transition-probability-matrix",
]


def figures_in(folder):
    """The stems that are there as both PNG and PDF."""
    starts = {file.name: file.read_bytes()[:4] for file in folder.iterdir()}
    stems = sorted({name[:-4] for name in starts})
    assert starts == {s + e: b for s in stems for e, b in ((".png", b"\x89PNG"), (".pdf", b"%PDF"))}
    return stems


def python(*arguments, cwd):
    path = os.pathsep.join([str(Path(mf.__file__).parents[1]), os.getenv("PYTHONPATH", "")])
    options = {"cwd": cwd, "env": os.environ | {"PYTHONPATH": path, "MPLBACKEND": "Agg"}}
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_the_pipeline_by_hand(tmp_path):
    odd = r"org/m+1.5$\x$"
    tools = pd.concat([raw("AAAAB", "CD-CD", "A?"), raw("AB", variant=odd)])
    judged = pd.concat([items(True, False, False), items(True, False, variant="no calls")])
    results = act.MarkovAnalysisPipeline(
        classify_fn=lambda tool, target: None if tool == "-" else tool,
        states=list("ABCDE"),
        output_dir=tmp_path / "a/figures",
        analysis_dir=tmp_path / "b/analysis",
        colors={"A": "red", "v": "#123456"},
        variant_order=["absent", "v"],
        cluster_definitions={"AB": ["A", "B"], "B": ["B"]},
        delta_pairs=[("v", odd, "The change"), ("v", "absent", "Skipped")],
        note_map={"v": "a | <b>"},
        enable_sankey=True,
    ).run(tools, judged.assign(total_tokens=1000))

    assert len(results["classified_df"]) == 13
    assert results["expected_steps"] == pytest.approx({"v": 3, odd: 2})
    assert list(results["p_success"]) == ["v", "no calls", odd]
    np.testing.assert_allclose(list(results["p_success"].values()), [1 / 3, 0.5, np.nan])
    visits = {"A": 2.5, "B": 0.5, "C": 0, "D": 0, "E": 0}
    assert results["amplification"]["v"] == pytest.approx(visits)
    assert results["cluster_pct"]["v"] == pytest.approx({"AB": 600 / 11, "B": 100 / 11})
    assert results["thrash"]["v"] == [
        {"scc_states": ["C", "D"], "thrash_score": pytest.approx(4 / 11)},
        {"scc_states": ["A"], "thrash_score": pytest.approx(5 / 11 / 2)},
    ]
    flows = [f"sankey-flow-{name}" for name in ("comparison", "v", odd.replace("/", "_"))]
    assert figures_in(tmp_path / "a/figures") == sorted(STEMS + flows)
    findings = (tmp_path / "b/analysis/markov-findings.md").read_text()
    assert r"| v | 3 | 11 | 3.0 | 0.333 | a \| \<b\> |" in findings
    assert "| A | B | +0.75 |" in findings
    assert "Skipped" not in findings
    checks = (tmp_path / "b/analysis/verification-report.md").read_text()
    assert (checks.count("PASS"), checks.count("FAIL")) == (10, 0)
    assert "| v | 11 | 1 | 0 | E |" in checks


def test_the_pipeline_on_empty_frames(tmp_path):
    pipeline = act.MarkovAnalysisPipeline(
        by_tool, ["A"], tmp_path / "f", tmp_path, enable_sankey=False
    )
    assert pipeline.run(pd.DataFrame(), pd.DataFrame())["amplification"] == {}
    assert figures_in(tmp_path / "f") == STEMS


@pytest.mark.parametrize("name", ["agent_control_theory", "markov_agent_analysis"])
def test_a_script_runs_unchanged(tmp_path, name):
    (tmp_path / "scripts").mkdir()
    script = Path(__file__).with_name("study_script.py").read_text()
    (tmp_path / "scripts/study.py").write_text(script.replace("markov_agent_analysis", name))
    (tmp_path / "scripts/rules.py").write_text("STATES = ['EXPLORE', 'BUILD']")
    done = python("-m", "markov_fast.compat", "scripts/study.py", "--help", "out", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (3, "--help 8.0 4.0\nagent_control_theory\n"), (
        done.stderr
    )
    assert done.stderr.count("repeated runs share") == 1
    assert figures_in(tmp_path / "out") == ["diagram", "heatmap-v1.5"]


def test_the_launcher_reports_faults_as_python_does(tmp_path):
    missing = python("-m", "markov_fast.compat", "absent.py", cwd=tmp_path)
    assert (missing.returncode, missing.stderr) == (2, "Error: absent.py: no such script.\n")
    (tmp_path / "bad.py").write_text("1 / 0")
    failed = python("-m", "markov_fast.compat", "bad.py", cwd=tmp_path)
    assert (failed.returncode, failed.stderr.count("File ")) == (1, 1)
    canonical = python(
        "-m", "markov_fast.compat", "-m", "agent_control_theory.canonical", cwd=tmp_path
    )
    assert "canonical is unspecified" in canonical.stderr


def test_nothing_is_importable_before_install(tmp_path):
    code = "import markov_fast.compat, markov_agent_analysis"
    assert "No module named 'markov_agent_analysis'" in python("-c", code, cwd=tmp_path).stderr


def test_both_names_give_the_same_objects():
    import agent_control_theory.validation
    import markov_agent_analysis
    from markov_agent_analysis.validation import run_second_order_test, run_stationarity_test

    assert markov_agent_analysis is agent_control_theory
    for function in (run_second_order_test, run_stationarity_test):
        assert function is getattr(agent_control_theory.validation, function.__name__)
        assert function.__module__.startswith("agent_control_theory")


def test_unspecified_names_import_and_then_say_so():
    from agent_control_theory import cost_weighted_explore
    from agent_control_theory.canonical import main
    from agent_control_theory.explore_quality import anything

    for function in (cost_weighted_explore, main, anything):
        with pytest.raises(NotImplementedError, match=f"{function.__name__} is unspecified"):
            function(1, key=2)


@pytest.mark.parametrize("states", [[], ["Z"]])
def test_discovery_mode_where_no_label_is_a_state(tmp_path, monkeypatch, states):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *args, **options: None)
    pipeline = act.MarkovAnalysisPipeline(by_tool, states, tmp_path, tmp_path)
    results = pipeline.run(raw("ABAB"), items(True))
    assert results["amplification"] == {"v": dict.fromkeys(states, 0)}
    assert results["classified_df"]["semantic_state"].tolist() == list("ABAB")
    assert act.run_second_order_test(results["classified_df"], states)["n_pairs_tested"] == 0
