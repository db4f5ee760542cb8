"""Why runs failed."""

from collections import Counter

import pyarrow as pa
import pytest

import markov_fast as mf
from experiment_support import mini, save
from markov_fast.analysis.audit.statuses import is_infrastructure
from markov_fast.analysis.failure_causes import cause_names, why_failed
from markov_fast.archive.view import View
from markov_fast.report.sentences.causes import cause_remedy, cause_sentence, causes_line

CALLS = {
    "read": ("Read", "a.py"),
    "edit": ("Edit", "a.py"),
    "test": ("Bash", "pytest"),
    "tidy": ("Bash", "rm scratch.py"),
    "grep": ("Bash", "grep -r x ."),
}


def archive(*runs):
    """Each run is its calls, with `!SIGNATURE` after one that failed, and its columns."""
    events = [{"run_id": "passes", "tool_name": "Read", "tool_input": "b.py"}]
    for number, (calls, _) in enumerate(runs):
        for call in calls.split():
            name, _, error = call.partition("!")
            named = dict(zip(("tool_name", "tool_input"), CALLS[name], strict=True))
            ending = {"is_error": bool(error), "error_signature": error or None}
            events.append({"run_id": str(number), **named, **ending})
    rows = [{"run_id": str(n), "passed": False, **own} for n, (_, own) in enumerate(runs)]
    rows.append({"run_id": "passes", "passed": True})
    tables = (pa.Table.from_struct_array(pa.array(it)) for it in (events, rows))
    return mf.load(next(tables), runs=next(tables))


@pytest.mark.parametrize(
    ("calls", "columns", "cause"),
    [
        ("", {"exit_status": "RateLimitError", "has_patch": False}, "infrastructure"),
        ("edit", {"exit_status": "APITimeoutError"}, "infrastructure"),
        ("", {"exit_status": "max_turns"}, "limit"),
        ("edit test!a", {"exit_status": "submitted (exit_cost)"}, "limit"),
        ("", {"has_patch": False}, "no_calls"),
        ("grep grep grep", {"has_patch": False}, "empty_patch"),
        ("edit grep grep grep", {}, "stuck"),
        ("test!a edit test!a edit test!a tidy", {}, "stuck"),
        ("read", {"exit_status": "AgentStuckInLoopError"}, "stuck"),
        ("edit test edit read", {"has_patch": True}, "never_checked"),
        ("read read read tidy", {}, "wrong_answer"),
        ("grep!a read grep!a read grep!a tidy", {}, "stuck"),
        ("grep grep grep edit", {}, "never_checked"),
        ("test!a edit test!a", {}, "last_check_failed"),
        ("test!a edit test!b edit test!c tidy", {}, "last_check_failed"),
        ("test!a edit test!a edit test!a edit test tidy", {}, "wrong_answer"),
        ("edit test edit!rejected", {}, "wrong_answer"),
        ("read " + "edit test " * 40 + "edit", {}, "never_checked"),
        ("read", {"has_patch": "maybe"}, "wrong_answer"),
        ("edit", {"passed": True, "exit_status": "api_error"}, None),
        ("edit", {"passed": None, "exit_status": "api_error"}, None),
    ],
)
def test_the_first_cause_that_applies(calls, columns, cause):
    runs = mf.analyze(archive((calls, columns))).runs().to_pylist()
    assert {run["run_id"]: run["failure_cause"] for run in runs} == {"0": cause, "passes": None}


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        (
            "api_error, exit_api, APIConnectionError, ApiRateLimitError, rate_limited, error, "
            "InternalServerError, ServiceUnavailableError, EnvironmentStartTimeoutError, HTTP 503, "
            "agent_installation_failed, exit_environment_error, turn.failed, VerifierTimeoutError, "
            "error_during_execution, infrastructure_error, RetryError, AuthenticationError",
            True,
        ),
        (
            "success, Submitted, failed, exit_cost, error_max_turns, AgentTimeoutError, timeout, "
            "ContextWindowExceededError, exit_format, FormatError, env_done, api_call_limit, "
            "RuntimeError: Agent reached maximum iteration, too_many_errors, no_result:unset, ",
            False,
        ),
    ],
)
def test_which_statuses_are_accidents(statuses, expected):
    assert [it for it in statuses.split(", ") if is_infrastructure(it) != expected] == []


def test_facts_of_each_cause():
    view = View(
        archive(
            ("edit test edit read", {"cost_usd": 1.5}),
            ("read edit", {"cost_usd": 0.25}),
            ("read", {"exit_status": "exit_cost"}),
        )
    )
    found = why_failed(view)
    unchecked = found["never_checked"]
    assert list(found) == ["never_checked", "limit"]
    assert (unchecked.runs, unchecked.failed, unchecked.steps) == (2, 3, 6)
    assert (unchecked.cost_usd, unchecked.first_steps.tolist()) == (1.75, [2, 1])
    assert cause_sentence(found["limit"]) == "1 of 3 failed runs hit a limit (`exit_cost`)."
    assert causes_line(found) == (
        "Of 3 failed runs, 2 did not check the last change and 1 hit a limit."
    )
    assert cause_names(view.narrowed(found["limit"].positions)) == ["limit"]


@pytest.mark.parametrize("converted", [False, True])
def test_the_harness_report_says_what_was_wrong(tmp_path, converted):
    for number, (fixed, unfixed, broken) in enumerate([(2, 0, 1), (1, 0, 3), (1, 1, 0), (0, 2, 1)]):
        task = f"x__y-{number}"
        tests = {
            "FAIL_TO_PASS": {"success": ["t"] * fixed, "failure": ["t"] * unfixed},
            "PASS_TO_PASS": {"success": [], "failure": ["t"] * broken},
        }
        mini(tmp_path / "in" / task / f"{task}.traj.json")
        report = {"resolved": False, "patch_exists": True, "tests_status": tests}
        save(tmp_path / "in" / task / "report.json", {task: report})
    source = mf.convert(tmp_path / "in", tmp_path / "out") if converted else tmp_path / "in"
    [found] = why_failed(View(mf.load(source))).values()
    assert cause_sentence(found).endswith(
        "2 fixed the issue but broke other tests, 1 passed only some of the task's tests and "
        "1 passed none of the task's tests."
    )
    assert "existing tests" in cause_remedy(found).text


def test_causes_in_real_runs(real_data):
    runs = mf.analyze(real_data / "archives" / "terminal_bench").runs().to_pylist()
    causes = Counter(run["failure_cause"] for run in runs if run["variant"] == "claude-code+v3")
    assert (causes["no_calls"], causes[None]) == (37, 4)


@pytest.mark.parametrize(
    ("files", "cause"),
    [("docs/a.rst", "wrong_answer"), ("a.py", "never_checked"), ("a.py a.md", "never_checked")],
)
def test_an_edit_that_names_no_file_goes_to_the_open_one(files, cause):
    edit = "edit 1:1\nx\nend_of_edit"
    actions = ["open a.py", edit, "python a.py"]
    actions += [action for file in files.split() for action in (f"open {file}", edit, edit)]
    calls = [{"run_id": "r", "tool_name": it.split()[0], "tool_input": it} for it in actions]
    found = mf.load(calls, runs=pa.table({"run_id": ["r"], "passed": [False]}))
    assert cause_names(View(found)) == [cause]
