"""Signals, loop types and findings, on archives whose faults are known."""

import json
import random

import numpy as np
import pyarrow as pa
import pytest

import markov_fast as mf
from markov_fast import demo
from planted import analysis, healthy, tables, variant

KNOWLEDGE = ["kb/*.md"]


def signal(found, name):
    return next(it for it in found.signals if it.name == name)


def fired(found):
    return {it.name for it in found.signals if it.status == "fired"}


def of_rules(found):
    """Its findings but for those with a subject, which scripted runs are full of."""
    return [it for it in found.findings if it.kind in ("signal", "loop")]


def test_a_healthy_archive_is_clear_of_everything():
    found = variant(healthy(), knowledge=KNOWLEDGE)
    assert [it.status for it in found.signals] == ["clear"] * 9
    assert [found.loops[name].runs for name in ("friction", "failure", "degenerate")] == [0, 0, 0]
    assert of_rules(found) == []
    assert "No waste" in variant(["e t"] * 12, [True] * 12).summary


# The script of every run, and then the value, each run's affected steps and the example's range.
FAULTS = {
    "fix_loop": ("k e! e! e t!A e t!B e t!C e t", 3, 4, (5, 11)),
    "search_loop": ("k e s s s s e t m m", 4, 2, (3, 6)),
    "explore_loop": ("e k o r r r e t", 5, 3, (2, 6)),
    "never_verified": ("k e t r e m", 1, 3, (4, 6)),
    "knowledge_unread": ("s r e t m m", 1, 1, (1, 6)),
    "late_write": ("k m m s m r m m e t", 0.8, 3, (1, 9)),
    "many_error_paths": ("k e! e r! t!A t!A e t", 0.25, 4, (2, 6)),
    "dominant_failure_path": ("k e! e! e t m m", 1, 2, (2, 3)),
    "gives_up": ("k e! e! e t!A e t!B e t!C", 1, 5, (5, 9)),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_fires_its_signal_alone(name):
    script, value, steps, span = FAULTS[name]
    found = variant([script] * 40, knowledge=KNOWLEDGE)
    it, runs = signal(found, name), 20 if name == "gives_up" else 40
    assert fired(found) == {name}
    assert (it.value, it.runs, it.steps) == (pytest.approx(value), runs, runs * steps)
    assert [(e.first_step, e.last_step) for e in it.examples] == [span] * 3
    assert it.remedy.lever in (1, 2, 3)
    # These searches and reads all find something.
    is_work = name in ("search_loop", "explore_loop")
    assert [finding.name for finding in of_rules(found)] == ([] if is_work else [name])


@pytest.mark.parametrize(
    ("name", "script", "steps", "span", "advice"),
    [
        ("productive", "e t e t e t", 4, (2, 6), "leave_alone"),
        ("diagnostic", "e t!A s r e t", 4, (2, 6), "leave_alone"),
        ("failure", "e t!A r e b t!A", 4, (2, 6), "step_in"),
        ("friction", "o s r s r r s r e t", 7, (2, 8), "step_in"),
        ("degenerate", "e o= r o= o= o= t", 3, (2, 6), "step_in"),
    ],
)
def test_a_planted_loop_has_its_type_alone(name, script, steps, span, advice):
    found = variant([script] * 3 + ["e t"] * 9, runs={"cost_usd": [2.0] * 12})
    loops = found.loops[name]
    assert {other for other, it in found.loops.items() if it.runs} == {name}
    assert (loops.runs, loops.episodes, loops.steps, loops.advice) == (3, 3, 3 * steps, advice)
    assert loops.cost_usd == pytest.approx(3 * 2 * steps / len(script.split()))
    assert (loops.cost_is_spread, loops.approximate) == (True, False)
    assert {e.run_id for e in loops.examples} == {"run0", "run1", "run2"}
    assert {(e.first_step, e.last_step) for e in loops.examples} == {span}


def test_a_loop_costs_what_its_own_calls_cost():
    events, runs = tables(["e t!A e t!A m"], cost_usd=[100.0])
    events = events.append_column("cost_usd", pa.array([1.0, 2.0, 4.0, 8.0, None]))
    loops = mf.analyze(events, runs=runs).variants["default"].loops["failure"]
    assert (loops.cost_usd, loops.cost_is_spread) == (12.0, False)


def test_without_outputs_the_calls_alone_give_an_approximate_count():
    scripts = ["e ta!A e ta!B", "r1 r1 r1", "e1 e1 e1"]
    exact, rough = variant(scripts), variant(scripts, drop=["output_hash", "error_signature"])
    for name in ("failure", "degenerate"):
        assert (exact.loops[name].runs, exact.loops[name].approximate) == (0, False)
        assert (rough.loops[name].runs, rough.loops[name].approximate) == (1, True)


def test_a_failure_that_only_the_output_shows_counts_for_checks_alone():
    events, runs = tables(["e t e t", "e r e r"], passed=[False, False])
    events = events.append_column("check_failed", pa.array([True] * 8))
    events = events.set_column(3, "tool_input", [["a.py", "pytest | tail"] * 4])
    assert mf.analyze(events, runs=runs).runs()["errors"].to_pylist() == [2, 0]


def test_what_cannot_be_assessed_says_what_is_missing():
    found = variant(healthy(), [None] * 60, drop=["is_error", "error_signature"])
    missing = {it.name: it.missing for it in found.signals if it.status == "not_assessable"}
    assert missing.pop("knowledge_unread").startswith("the names of the knowledge files")
    assert missing.keys() == {"fix_loop", "many_error_paths", "dominant_failure_path", "gives_up"}
    assert all("error flags" in reason for reason in missing.values())
    assert not found.loops["failure"].runs
    assert found.loops["failure"].missing == "error flags on checks"
    assert "verdicts" in signal(variant(healthy(), [None] * 60), "gives_up").missing
    assert "no run made one" in signal(variant(["r e"] * 20), "never_verified").missing
    assert "role" in signal(variant(healthy(), taxonomy="tools"), "late_write").missing
    without_text = variant(healthy(), knowledge=KNOWLEDGE, details=False)
    assert "details=True" in signal(without_text, "knowledge_unread").missing


def test_signals_follow_roles_not_names():
    taxonomy = mf.Taxonomy(
        ["LOOK", "NOTES", "DO", "TRY"],
        [mf.Rule("LOOK", tool="Grep"), mf.Rule("DO", tool="Edit"), mf.Rule("TRY", tool="Bash")],
        roles={"search": ["LOOK"], "knowledge": ["NOTES"], "change": ["DO"], "check": ["TRY"]},
    )
    found = variant(["e s s s t e"] * 30, taxonomy=taxonomy)
    assert fired(found) == {"search_loop", "never_verified", "knowledge_unread"}


def test_a_signal_needs_ten_runs_and_an_interval_clear_of_its_threshold():
    assert signal(variant(["e t e"] * 9), "never_verified").status == "undecided"
    assert signal(variant(["e t e"] * 10), "never_verified").status == "fired"
    near = signal(variant(["e t e"] * 6 + ["e t"] * 14), "never_verified")
    # Wilson's interval for 6 of 20.
    assert (near.status, near.low) == ("undecided", pytest.approx(0.1455, abs=1e-4))


def test_runs_of_one_task_are_not_independent_evidence():
    scripts = ["e t e"] * 20 + ["e t"] * 20
    assert signal(variant(scripts), "never_verified").status == "fired"
    clustered = variant(scripts, tasks=[run // 20 for run in range(40)])
    assert signal(clustered, "never_verified").status == "undecided"


def test_giving_up_leaves_out_runs_that_a_limit_stopped():
    scripts = ["e t!A e t!B e t!C"] * 12 + ["e t!A e t!B e t!C e t!D"] * 28
    statuses = ["done"] * 18 + ["step_limit"] * 22
    it = signal(variant(scripts, [False] * 40, runs={"exit_status": statuses}), "gives_up")
    assert (it.status, it.runs, it.usual_laps) == ("fired", 18, 2)


def test_writing_a_knowledge_file_is_not_reading_it():
    events, runs = tables(["e t"] * 12)
    events = events.set_column(3, "tool_input", [["kb/notes.md", "pytest"] * 12])
    found = mf.analyze(events, runs=runs, knowledge="kb/*.md").variants["default"]
    assert signal(found, "knowledge_unread").runs == 12


def test_thresholds_can_be_set():
    scripts = [FAULTS["search_loop"][0]] * 40
    it = signal(variant(scripts, thresholds={"search-loop": 5}), "search_loop")
    assert (it.status, it.threshold, it.runs) == ("clear", 5, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thresholds": {"fixloop": 3}}, "no signal is called 'fixloop'"),
        ({"thresholds": {"late_write": 50}}, "share from 0 to 1"),
        ({"thresholds": {"fix_loop": float("nan")}}, "1 or more"),
        ({"thresholds": {"fix_loop": "3"}}, "1 or more"),
        ({"thresholds": [3]}, "must map"),
        ({"knowledge": [""]}, "expected a pattern"),
        ({"knowledge": 3}, "expected a pattern"),
        ({"knowledge": "kb/[z-a].md"}, "cannot use"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(mf.InputError, match=message):
        variant(["e t"], **options)


def test_findings_are_ranked_and_linked_to_failure():
    scripts = ["e t!A e t!A e t!A o= o= o="] * 20 + ["e t"] * 20 + ["e t o= o= o="] * 40
    passed = [False] * 20 + [True] * 10 + [False] * 10 + [True, True, True, False] * 10
    thresholds = {"dominant_failure_path": 1, "gives_up": 1, "explore_loop": 9}
    repeats, failures = of_rules(variant(scripts, passed, thresholds=thresholds))
    assert [(it.name, it.steps) for it in (repeats, failures)] == [
        ("degenerate", 120),
        ("failure", 80),
    ]
    assert (repeats.association.verdict, repeats.association.success.delta) == ("undecided", 0)
    link = failures.association.success
    assert (failures.association.verdict, link.affected, link.others) == ("worse", 0, 40 / 60)
    assert link.low < link.delta < link.high < 0


def test_a_graded_score_stands_in_for_verdicts():
    scores = [20.0 + run % 5 for run in range(20)] + [70.0 + run % 5 for run in range(20)]
    found = variant(["e t e"] * 20 + ["e t"] * 20, [None] * 40, runs={"score": scores})
    link = of_rules(found)[0].association
    assert (link.verdict, link.score.delta) == ("worse", -50)
    assert "score 22, and the others 72" in link.sentence


def test_it_says_whether_thrashing_predicts_failure():
    scripts = ["e t e t e t"] * 30 + ["e t"] * 30
    assert "does not predict failure" in variant(scripts).thrashing.sentence
    linked = variant(scripts, [False] * 25 + [True] * 35).thrashing
    assert (linked.association.verdict, linked.rounds) == ("worse", 1)


def test_keys_in_a_repeated_call_are_masked():
    events, runs = tables(["t= t= t="])
    key = "sk-" + "a1" * 20
    events = events.set_column(3, "tool_input", [[f"pytest {'x' * 95} {key}"] * 3])
    found = mf.analyze(events, runs=runs)
    assert found.variants["default"].loops["degenerate"].examples[0].call.startswith("Bash pytest")
    assert "sk-a1" not in json.dumps(found.to_dict()) + str(found)


@pytest.mark.parametrize("scripts", [["e"], ["", "t"], ["m"] * 12 + [""], ["o="] * 30])
def test_tiny_archives_give_valid_results(scripts):
    found = analysis(scripts)
    data = json.loads(json.dumps(found.to_dict(), allow_nan=False))["variants"]["default"]
    assert (len(data["signals"]), len(data["loops"]), data["findings"]) == (9, 5, [])
    assert found.runs().num_rows == len(scripts)
    assert "Findings" in str(found)


@pytest.mark.parametrize("tasks", [1, 40, 5000])
def test_threads_and_row_order_change_nothing(tasks):
    choose = random.Random(tasks).choices
    words = ["r", "s", "e", "e!", "t", "t!A", "t!B", "o="]
    scripts = [" ".join(choose(words, k=3 + run % 9)) for run in range(max(tasks, 200))]
    costs = [run / 7 for run in range(len(scripts))]
    events, runs = tables(
        scripts, tasks=[run % tasks for run in range(len(scripts))], cost_usd=costs
    )
    shuffle = np.random.default_rng(0).permutation
    first = mf.analyze(events, runs=runs, threads=1).to_dict()["variants"]["default"]
    events, runs = (table.take(shuffle(len(table))) for table in (events, runs))
    second = mf.analyze(events, runs=runs, threads=3).to_dict()["variants"]["default"]
    for part in list(first)[list(first).index("summary") :]:
        assert first[part] == second[part], part


def test_the_demos_planted_differences_are_found():
    found = mf.analyze(demo.archive(), knowledge=demo.KNOWLEDGE)
    baseline, knowledge, terse = found.variants.values()
    planted = {"fix_loop", "search_loop", "knowledge_unread", "never_verified"}
    assert fired(baseline) & planted == planted - {"never_verified"}
    assert fired(knowledge) & planted == set()
    assert baseline.loops["failure"].steps > 5 * knowledge.loops["failure"].steps
    assert terse.loops["degenerate"].runs > 4 * baseline.loops["degenerate"].runs
    unchecked = next(it for it in terse.findings if it.name == "never_verified")
    assert (unchecked.is_proven, unchecked.association.verdict) == (True, "worse")
    lines = str(found).splitlines()
    assert max(map(len, lines)) <= 100


def test_real_agents(real_data):
    found = mf.analyze(real_data / "archives" / "swebench_verified").variants
    mini, swe = found["mini-swe-agent+gemini-3-pro"], found["swe-agent+claude-3.5-sonnet"]
    # Most of these runs end by deleting their scratch files, which is no change.
    assert signal(mini, "never_verified").status == "clear"
    # SWE-agent flags only its edits, and Claude Code had no shell.
    assert signal(swe, "dominant_failure_path").status == "not_assessable"
    assert signal(found["claude-code+opus-4.8"], "never_verified").status == "not_assessable"
    assert swe.outcomes.steps.low > 5
    assert swe.model_fit.order > 1
    assert all(sum(it.steps or 0 for it in v.loops.values()) <= v.events for v in found.values())
