"""Which runs a SWE-bench report judges, and what it tells of them."""

import pytest

import markov_fast as mf
from experiment_support import by_file, column, load, mini, save, stream

WON, LOST = "x__y-1", "x__y-2"
REPORT = {"resolved_ids": [WON], "unresolved_ids": [LOST]}
JUDGED, UNJUDGED = [True, False], [None, None]


def batches(root, **models):
    for folder, model in models.items():
        for task in WON, LOST:
            mini(root / folder / task / f"{task}.traj.json", model)


@pytest.mark.parametrize(
    ("first", "second", "report"),
    [
        ("openai/gpt-5", "anthropic/claude-sonnet-4", "openai__gpt-5.nightly.json"),
        ("gpt-5", "gpt-5-mini", "gpt-5.nightly.json"),
        ("gpt-5-mini", "gpt-5", "openai__gpt-5-mini.nightly.json"),
        ("gpt-4.1", "gpt-4", "gpt-4.1.nightly.json"),
        ("gpt-4", "gpt-4.1", "gpt-4.nightly.json"),
        ("gpt-4o-2024-08-06", "gpt-4o-2024-05-13", "gpt-4o-2024-08-06.1.json"),
        ("acme/one", "acme/two", "acme__one.nightly.json"),
        ("claude-sonnet-4-20250514", "claude-opus-4-20250514", "results/sonnet.json"),
        ("@google/gemini-3-pro", "gpt-5", "sb-cli-reports/verified__test__Gemini-3-Pro.json"),
        ("gpt-5", "gpt-5", "gpt-5.early.json"),
        ("m", "m", "eval/early/results.json"),
        ("m", "m", "early_results/results.json"),
        ("m", "m", "early/results.json"),
    ],
)
@pytest.mark.parametrize("content", [REPORT, {"resolved": [WON]}])
def test_a_neighbour_does_not_inherit_a_report(tmp_path, first, second, report, content):
    batches(tmp_path, early=first, late=second)
    save(tmp_path / report, content)
    assert column(mf.load(tmp_path), "passed") == JUDGED + UNJUDGED


def test_each_model_has_its_own_reports_above_both(tmp_path):
    batches(tmp_path, a="openai/gpt-5", b="qwen/qwen3-32b")
    save(tmp_path / "openai__gpt-5.r.json", REPORT)
    logs = tmp_path / "logs" / "run_evaluation" / "r" / "qwen__qwen3-32b"
    save(logs / LOST / "report.json", {LOST: {"resolved": True}})
    assert column(mf.load(tmp_path), "passed") == [*JUDGED, None, True]


@pytest.mark.parametrize("model", ["m", "other"])
def test_a_report_that_could_be_eithers_judges_neither(tmp_path, model):
    batches(tmp_path, a="m", b=model)
    save(tmp_path / "results.json", REPORT)
    archive, said = load(tmp_path)
    assert column(archive, "passed") == UNJUDGED * 2
    assert "results.json: this report judges no run" in said


def test_shards_of_one_batch_share_its_report(tmp_path):
    mini(tmp_path / "shard1" / f"{WON}.traj.json")
    mini(tmp_path / "shard2" / f"{LOST}.traj.json")
    save(tmp_path / "results.json", {"resolved": [WON]})
    assert column(mf.load(tmp_path), "passed") == JUDGED


@pytest.mark.parametrize(
    ("report", "content", "reason"),
    [
        ("openai__gpt-5.r.json", REPORT, "another model"),
        ("claude.r.json", REPORT, "another model"),
        ("gpt-5-mini.r.json", {"resolved_ids": ["z__z-9"], "unresolved_ids": []}, "no trace"),
        ("elsewhere/results.json", REPORT, "no trace"),
    ],
)
def test_a_report_that_matches_no_run_is_listed(tmp_path, report, content, reason):
    batches(tmp_path, a="gpt-5-mini")
    save(tmp_path / report, content)
    with pytest.warns(mf.MarkovWarning, match=f"matches no run.*{reason}"):
        assert column(mf.load(tmp_path), "passed") == UNJUDGED


def test_a_report_named_after_a_folder_is_found_from_that_folder(tmp_path):
    batches(tmp_path, early="gpt-5", late="gpt-5")
    save(tmp_path / "gpt-5.early.json", REPORT)
    archive = mf.load({name: tmp_path / name for name in ("early", "late")})
    assert column(archive, "passed") == JUDGED + UNJUDGED


def test_a_folder_names_the_task_of_a_trace_that_has_none(tmp_path):
    for task in WON, LOST:
        stream(tmp_path / task / "claude.jsonl")
    save(tmp_path / "m.r.json", REPORT)
    assert column(mf.load(tmp_path), "passed") == JUDGED


def test_one_report_gives_the_verdict_and_another_the_details(tmp_path):
    empty, waiting = "x__y-3", "x__y-4"
    for task in WON, LOST, empty, waiting:
        mini(tmp_path / "trajs" / f"{task}.traj.json")
    lists = {"empty_patch_ids": [empty], "submitted_ids": [waiting], "pending_ids": [waiting]}
    save(tmp_path / "trajs" / "m.r.json", {**REPORT, **lists})
    status = {
        "FAIL_TO_PASS": {"success": ["a"], "failure": ["b", "c"]},
        "PASS_TO_PASS": {"success": ["d"], "failure": ["e", "f", "g"]},
    }
    details = {"patch_exists": True, "patch_successfully_applied": True, "tests_status": status}
    save(tmp_path / "logs" / LOST / "report.json", {LOST: {"resolved": False, **details}})
    columns = [
        "passed",
        "has_patch",
        "patch_applied",
        "tests_passed",
        "tests_failed",
        "tests_broken",
    ]
    found = list(by_file(mf.load(tmp_path), tmp_path, *columns).values())
    assert found[:3] == [
        (True, True, None, None, None, None),
        (False, True, True, 1, 2, 3),
        (False, False, None, None, None, None),
    ]
    assert found[3][0] is None
