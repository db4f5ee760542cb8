"""Harbor's and Terminal-Bench's trials, with traces of any format inside."""

import pytest

import markov_fast as mf
from experiment_support import column, load, mini, save, stream


def result(folder, reward=1.0, name="result.json", **more):
    verdict = {"rewards": {"reward": reward}}
    record = {"trial_name": folder.name, "task_name": "cart", "verifier_result": verdict}
    return save(folder / name, {**record, **more})


def broke(kind, **more):
    return {"exception_info": {"exception_type": kind, **more}}


def steps(*names, **more):
    return {"step_results": [{"step_name": name, **more} for name in names]}


def only(source, *columns):
    [run] = mf.load(source).runs().to_pylist()
    return tuple(run[name] for name in columns)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"reward": float("nan")}, (None, None, "success")),
        ({"reward": float("inf")}, (None, None, "success")),
        ({"reward_valid": False, **broke("Odd")}, (None, None, "Odd")),
        (broke("Odd", policy={"has_valid_reward": False}), (None, None, "Odd")),
        (broke("ApiOverloadedError"), (None, None, "ApiOverloadedError")),
        (broke("ApiError", policy_override={"has_valid_reward": True}), (True, 1, "ApiError")),
        ({"reward": 0, **broke("AgentTimeoutError")}, (False, 0, "AgentTimeoutError")),
        (steps("one", **broke("RateLimitError")), (None, None, "RateLimitError")),
        (steps("one", **broke("AgentTimeoutError")), (True, 1, "AgentTimeoutError")),
        ({"exception_info": {}}, (True, 1, "error")),
    ],
)
def test_a_broken_trial_is_no_success_and_a_void_reward_no_verdict(tmp_path, more, expected):
    stream(tmp_path / "t" / "agent" / "claude-code.txt")
    save(tmp_path / "t" / "agent" / "grade.json", {"passed": False})
    result(tmp_path / "t", **more)
    assert only(tmp_path, "passed", "score", "exit_status") == expected


@pytest.mark.parametrize("source", ["", "t/steps/*/agent/*.txt"])
def test_steps_are_one_run_in_the_order_in_which_they_ran(tmp_path, source):
    stream(tmp_path / "t/steps/write/agent/claude-code.txt", "ls", "pytest", total_cost_usd=1)
    stream(tmp_path / "t/steps/check/agent/claude-code.txt", "pytest", total_cost_usd=2)
    result(tmp_path / "t", **steps("write", "check"))
    source = tmp_path / source
    assert only(source, "run_id", "passed", "input_tokens", "cost_usd") == ("t", True, 300, 3)
    assert mf.load(source).events()["tool_input"].to_pylist() == ["ls", "pytest", "pytest"]


def test_a_session_that_each_step_resumes_counts_once(tmp_path):
    session = "0f8fad5b-d9cb-469f-a165-70867728950e"
    for step, commands in {"b": "xy", "a": "xyz"}.items():
        records = [
            {
                "type": "assistant",
                "sessionId": session,
                "uuid": command * 32,
                "timestamp": f"2026-01-01T00:0{minute}:00Z",
                "message": {
                    "id": f"msg_{command * 24}",
                    "content": [
                        {"type": "tool_use", "id": command * 24, "name": "Bash", "input": command}
                    ],
                    "usage": {"input_tokens": 100, "output_tokens": 1},
                },
            }
            for minute, command in enumerate(commands)
        ]
        save(tmp_path / f"t/steps/{step}/agent/sessions/projects/-app/{session}.jsonl", *records)
    result(tmp_path / "t", **steps("b", "a"))
    assert only(tmp_path, "input_tokens") == (300,)
    assert mf.load(tmp_path).events()["tool_input"].to_pylist() == ["x", "y", "z"]


def test_the_totals_of_steps_stand_in_once_for_traces_without_any(tmp_path):
    for step in "ab":
        mini(tmp_path / "t" / "steps" / step / "agent" / "mini-swe-agent.trajectory.json")
    used = {"n_input_tokens": 50, "n_cache_tokens": 20, "n_output_tokens": 5, "cost_usd": 0.5}
    result(tmp_path / "t", **steps("a", "b", agent_result=used))
    assert only(tmp_path, "input_tokens", "cache_read_tokens", "cost_usd") == (100, 40, 1)
    assert mf.load(tmp_path).events().num_rows == 2


@pytest.mark.parametrize("source", ["", "**/*.txt"])
@pytest.mark.parametrize("step", ["", "steps/one"])
@pytest.mark.parametrize("other", ["user-agent", "user-agent/sessions", "verifier"])
def test_a_simulated_user_or_a_judge_is_no_run(tmp_path, source, step, other):
    stream(tmp_path / "t" / step / "agent" / "claude-code.txt", "pytest")
    played = stream(tmp_path / "t" / step / other / "claude-code.txt", "a", "b")
    result(tmp_path / "t", **(steps("one") if step else {}))
    archive = mf.load(tmp_path / source)
    assert archive.events()["tool_input"].to_pylist() == ["pytest"]
    assert "simulated user" in archive.notes[0]
    assert load(played)[0].events().num_rows == 2


@pytest.mark.parametrize("source", ["", "*/agent*/*.txt"])
def test_the_verifiers_tests_are_kept(tmp_path, source):
    summary = {"tool": {"name": "pytest"}, "summary": {"tests": 5, "passed": 3, "failed": 2}}
    status = {"FAIL_TO_PASS": {"success": [], "failure": ["x"]}, "PASS_TO_PASS": {"failure": ["y"]}}
    report = {"a__a-1": {"resolved": False, "patch_exists": True, "tests_status": status}}
    for name, file, content in [("a", "ctrf", {"results": summary}), ("b", "report", report)]:
        stream(tmp_path / name / "agent" / "claude-code.txt")
        save(tmp_path / name / "verifier" / f"{file}.json", content)
        result(tmp_path / name, 0)
    stream(tmp_path / "c" / "agent-logs" / "claude-code.txt")
    tests = {"one": "passed", "two": "passed", "three": "failed"}
    record = {"trial_name": "c", "is_resolved": False, "failure_mode": "unset"}
    save(tmp_path / "c" / "results.json", {**record, "parser_results": tests})
    archive = mf.load(tmp_path / source)
    assert column(archive, "passed") == [False] * 3
    assert column(archive, "tests_passed") == [3, 0, 2]
    assert column(archive, "tests_failed") == [2, 1, 1]
    assert column(archive, "tests_broken") == [None, 1, None]
