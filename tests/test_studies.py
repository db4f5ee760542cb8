"""The tables and the results of studies that Agent Experiment ran. All are simulated."""

import json

import pyarrow as pa
import pytest

import markov_fast as mf
from trajectory_rows import write

#: By variant and item.
PASSED = {("a", "x"): True, ("a", "y"): False, ("b", "x"): False, ("b", "y"): None}


def study(folder, item="item_id", passed=PASSED, criteria=("build", "style")):
    """As the studies' `load_results.py` writes it: `run_id` is that of a variant's whole batch."""
    runs = [{"run_id": f"e-{arm}", "variant": arm, item: task} for arm, task in passed]
    calls = [{"global_seq": 0, "tool_name": "Read"}, {"global_seq": 1, "tool_name": "Edit"}]
    write(folder / "tool_uses.parquet", [run | call for run in runs for call in calls])
    results = zip(runs, passed.values(), strict=True)
    write(
        folder / "item_results.parquet",
        [{**run, "passed": it, "cost_usd": 1.0} for run, it in results],
    )
    totals = {"pass_rate": 0.5, "total_cost_usd": 9.0, "item_count": len(passed) // 2}
    batches = [
        {"run_id": f"e-{arm}", "variant": arm, "model": f"m-{arm}", **totals} for arm in "ab"
    ]
    write(folder / "runs.parquet", batches)
    checks = [
        {"criterion_name": name, "score": 0.5, "passed": name == "build"} for name in criteria
    ]
    details = [{"run_id": run["run_id"], item: run[item], **it} for run in runs for it in checks]
    write(folder / "judge_details.parquet", details)
    return folder


def verdicts(source, **options):
    runs = mf.load(source, **options).runs().to_pylist()
    return {(run["variant"], run["task_id"]): run["passed"] for run in runs}


@pytest.mark.parametrize("item", ["item_id", "item_slug"])
def test_a_studys_folder_is_read_as_it_is(tmp_path, item):
    archive = mf.load(study(tmp_path, item), strict=True)
    assert verdicts(tmp_path) == verdicts(sorted(tmp_path.iterdir())) == PASSED
    runs = archive.runs().to_pydict()
    assert (runs["steps"], runs["cost_usd"]) == ([2] * 4, [1.0] * 4)
    assert runs["model"] == ["m-a", "m-a", "m-b", "m-b"]
    assert any("judge_details.parquet has several rows for a run" in it for it in archive.notes)
    assert mf.count(tmp_path).to_dict() == archive.counts().to_dict()


def test_one_item_and_one_criterion_change_nothing(tmp_path):
    passed = {("a", "x"): False, ("b", "x"): True}
    assert verdicts(study(tmp_path, passed=passed, criteria=["build"])) == passed
    assert mf.load(tmp_path).runs()["cost_usd"].to_pylist() == [1.0, 1.0]


def test_a_table_with_several_rows_for_a_run_is_never_taken_in_silence(tmp_path):
    (tmp_path / "calls.csv").write_text("run_id,tool_name\nr,Read\n")
    (tmp_path / "tests.csv").write_text("run_id,test,passed\nr,one,true\nr,two,true\n")
    for read in (mf.load, mf.count):
        with pytest.warns(mf.MarkovWarning, match="repeat an earlier row's run"):
            read(tmp_path)
    (tmp_path / "verdicts.csv").write_text("run_id,passed\nr,false\n")
    archive = mf.load(tmp_path)
    assert archive.runs()["passed"].to_pylist() == [False]
    assert "tests.csv has several rows for a run" in archive.notes[0]


def results(path, passed, experiment="e", slug="itemSlug"):
    items = [
        {"itemId": f"ID-{it}", slug: it, "success": True, "passed": passed[it]} for it in passed
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"experimentId": experiment, "items": items, "metadata": {}}))
    return path


def journal(home, run, variant, item):
    folder = home / "journal" / "experiments" / "e" / "runs" / run
    folder.mkdir(parents=True)
    config = {"variant": variant, "itemSlug": item}
    (folder / "run.json").write_text(
        json.dumps({"id": run, "status": "FINISHED", "config": config})
    )
    call = {"@type": "tool_call", "toolName": "Read", "input": {}, "success": True}
    (folder / "events.jsonl").write_text(json.dumps(call))


def of_arm(arm):
    return {task: passed for (variant, task), passed in PASSED.items() if variant == arm}


@pytest.mark.parametrize("slug", ["itemSlug", "item_slug"])
def test_results_judge_the_journals_in_the_folder_of_their_name(tmp_path, slug):
    for session, passed in (("s1", True), ("s2", False)):
        journal(tmp_path / session / "a", session, "a", "x")
        results(tmp_path / session / "a.json", {"x": passed}, slug=slug)
    for source in (tmp_path, [tmp_path / "s1" / "a", tmp_path / "s2" / "a" / "journal"]):
        runs = mf.load(source, strict=True).runs().to_pydict()
        assert dict(zip(runs["run_id"], runs["passed"], strict=True)) == {"s1": True, "s2": False}
    named = {"old": tmp_path / "s1", "new": tmp_path / "s2"}
    assert verdicts(named) == {("old", "x"): True, ("new", "x"): False}


def test_elsewhere_results_judge_the_variant_of_their_name(tmp_path):
    for arm, task in PASSED:
        journal(tmp_path / "traces", arm + task, arm, task)
        results(tmp_path / "results" / f"{arm}.json", of_arm(arm))
    assert verdicts(tmp_path) == verdicts(tmp_path / "traces", runs=tmp_path / "results") == PASSED

    journal(tmp_path / "traces", "again", "a", "x")
    with pytest.warns(mf.MarkovWarning, match="a.json.*fit several"):
        assert verdicts(tmp_path)["a", "x"] is None


def test_results_judge_a_table_of_calls(tmp_path):
    calls = study(tmp_path / "tables") / "tool_uses.parquet"
    files = [
        results(tmp_path / f"{at}.json", of_arm(arm), f"e-{arm}") for at, arm in enumerate("ab")
    ]
    assert verdicts(calls, runs=files) == verdicts([calls, *files]) == verdicts(tmp_path) == PASSED

    stream = pa.table({"run_id": ["r"], "item_id": ["x"], "tool_name": ["Read"], "variant": ["v"]})
    assert verdicts(stream, runs=results(tmp_path / "x.json", {"x": True})) == {("v", "x"): True}
    with pytest.raises(mf.InputError, match="match no run"):
        mf.load(calls, runs=results(tmp_path / "z.json", {"z": True}))
