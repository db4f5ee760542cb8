"""How files become runs: forks, copies, sub-agents and verdicts."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

import markov_fast as mf

SAMPLES = Path(__file__).parent / "formats"


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def copy(sample, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(SAMPLES / sample, path)


def runs(source, *columns):
    table = mf.load(source).runs().to_pylist()
    return {run["run_id"]: tuple(run[column] for column in columns) for run in table}


def calls(source):
    """The inputs of each run's main agent, and under `run/agent` those of its sub-agents."""
    found = {}
    for event in mf.load(source).events().to_pylist():
        owner = "/".join(filter(None, [event["run_id"], event.get("agent_id")]))
        found[owner] = found.get(owner, "") + event["tool_input"]
    return found


def claude(session, commands, **more):
    """A call for each letter, made at that letter's minute."""
    for command in commands:
        call = {"type": "tool_use", "id": command, "name": "Bash", "input": {"command": command}}
        yield {
            "type": "assistant",
            "sessionId": session,
            "uuid": command,
            "timestamp": f"2026-01-01T00:{ord(command) - 97:02}:00Z",
            "message": {"id": command, "content": [call], "usage": {"output_tokens": 1}},
            **more,
        }


def codex(session, commands, *, inherited=0, **header):
    yield {"type": "session_meta", "payload": {"id": session, **header}}
    for count, command in enumerate(commands, inherited + 1):
        arguments = json.dumps({"cmd": command})
        call = {"type": "function_call", "name": "exec_command", "arguments": arguments}
        yield {"type": "response_item", "payload": {**call, "call_id": command * 20}}
        info = {
            "total_token_usage": {"input_tokens": 10 * count, "output_tokens": count},
            "last_token_usage": {"input_tokens": 10, "output_tokens": 1},
        }
        yield {"type": "event_msg", "payload": {"type": "token_count", "info": info}}


def atif(commands, copied="", **more):
    steps = [
        {
            "step_id": command,
            "is_copied_context": command in copied,
            "tool_calls": [{"function_name": "bash", "arguments": {"command": command}}],
        }
        for command in copied + commands
    ]
    return {"schema_version": "ATIF-v1.5", "session_id": "s", "steps": steps, **more}


def trial(name, reward):
    verdict = None if reward is None else {"rewards": {"reward": reward}}
    return {"trial_name": name, "task_name": "task", "verifier_result": verdict}


def test_forks_leave_shared_calls_and_tokens_to_the_session_that_came_first(tmp_path):
    write(tmp_path / "3.jsonl", *claude("parent", "abc"))
    write(tmp_path / "2.jsonl", *claude("fork", "abde"))
    write(tmp_path / "1.jsonl", *claude("again", "abdf"))
    assert calls(tmp_path) == {"parent": "abc", "fork": "de", "again": "f"}
    assert runs(tmp_path, "output_tokens") == {"parent": (3,), "fork": (2,), "again": (1,)}
    assert calls(tmp_path / "2.jsonl") == {"fork": "abde"}


def test_a_session_saved_twice_or_replayed_in_its_own_file_counts_once(tmp_path):
    write(tmp_path / "backup" / "s.jsonl", *claude("s", "ab"))
    write(tmp_path / "s.jsonl", *claude("s", "ababc"))
    assert calls(tmp_path) == {"s": "abc"}
    assert runs(tmp_path, "output_tokens") == {"s": (3,)}


def test_sessions_joined_into_one_file_stay_apart(tmp_path):
    write(tmp_path / "claude.jsonl", *claude("one", "ab"), *claude("two", "cd"))
    write(tmp_path / "codex.jsonl", *codex("three", "e"), *codex("four", "f"))
    assert calls(tmp_path) == {"one": "ab", "two": "cd", "three": "e", "four": "f"}


def test_a_codex_fork_counts_only_its_own_work(tmp_path):
    parent = list(codex("parent", "ab"))
    header, *own = codex("fork", "c", inherited=2, forked_from_id="parent")
    write(tmp_path / "b.jsonl", *parent)
    write(tmp_path / "a.jsonl", header, *parent, *own)
    assert calls(tmp_path) == {"parent": "ab", "fork": "c"}
    assert runs(tmp_path, "input_tokens") == {"parent": (20,), "fork": (10,)}


def test_a_codex_sub_agent_does_not_repeat_the_total_it_inherits(tmp_path):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}}
    write(tmp_path / "a.jsonl", *codex("parent", "ab"))
    write(tmp_path / "b.jsonl", *codex("child", "c", inherited=2, source=source))
    assert calls(tmp_path) == {"parent": "ab", "parent/child": "c"}
    assert runs(tmp_path, "input_tokens") == {"parent": (30,)}


def test_sub_agents_form_their_own_sequences(tmp_path):
    inline = claude("s", "b", isSidechain=True, agentId="inline")
    write(tmp_path / "s.jsonl", *claude("s", "a"), *inline, *claude("s", "c"))
    own_file = tmp_path / "s" / "subagents" / "agent-1.jsonl"
    write(own_file, *claude("s", "de", isSidechain=True, agentId="1"))
    assert calls(tmp_path) == {"s": "ac", "s/inline": "b", "s/1": "de"}
    [counts] = mf.count(tmp_path).to_dict().values()
    assert sum(sum(row.values()) for row in counts.values()) == 3
    assert calls(own_file) == {"1": "de"}


def test_a_continued_trajectory_is_one_run_without_its_copied_context(tmp_path):
    write(tmp_path / "trajectory.json", atif("ab", continued_trajectory_ref="next.json"))
    write(tmp_path / "next.json", atif("c", copied="ab", session_id="s-cont-1"))
    assert calls(tmp_path) == {"s": "abc"}


def test_a_request_log_is_its_last_request(tmp_path):
    history, requests = [{"role": "user", "content": "go"}], []
    for command in "abc":
        call = {"id": command, "function": {"name": "bash", "arguments": command}}
        history += [{"role": "assistant", "tool_calls": [call]}]
        history += [{"role": "tool", "tool_call_id": command, "content": ""}]
        requests.append({"model": "m", "messages": history[:], "cost": 0.5})
    log = write(tmp_path / "log.jsonl", *requests)
    assert calls(log) == {"log": "abc"}
    assert runs(log, "cost_usd") == {"log": (1.5,)}


def test_a_journal_run_is_its_folder(tmp_path):
    home = tmp_path / "journal" / "experiments" / "e" / "runs" / "r1"
    copy("agent_journal.jsonl", home / "events.jsonl")
    config = {"variant": "hardened", "itemId": "7", "itemSlug": "petclinic"}
    write(home / "run.json", {"id": "r1", "status": "FINISHED", "config": config})
    cost = {"@type": "step_cost", "stepId": "c2", "attributedCostUsd": 0.125}
    write(home / "analysis.jsonl", {"@type": "header", "schemaVersion": 1}, cost)
    found = runs(tmp_path, "variant", "task_id", "passed", "cost_usd")
    assert found == {"r1": ("hardened", "petclinic", None, 0.25)}
    assert mf.load(tmp_path).events()["cost_usd"].to_pylist() == [None, 0.125]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_an_inspect_archive_has_a_run_for_each_sample_and_epoch(tmp_path, method):
    log = json.loads((SAMPLES / "inspect.json").read_text())
    [sample] = log.pop("samples")
    with zipfile.ZipFile(tmp_path / "log.eval", "w", method) as archive:
        for epoch, value in enumerate(["C", "I", 0.5], 1):
            scored = {**sample, "epoch": epoch, "scores": {"match": {"value": value}}}
            archive.writestr(f"samples/1_epoch_{epoch}.json", json.dumps(scored))
        archive.writestr("header.json", json.dumps(log))
    found = runs(tmp_path, "passed", "score")
    assert found == {"fix/1/1": (True, 1), "fix/1/2": (False, 0), "fix/1/3": (False, 0.5)}


def test_a_harbor_trial_is_one_run_judged_by_its_result(tmp_path):
    for name, reward in {"won": 1.0, "lost": 0.0, "broke": None}.items():
        write(tmp_path / name / "result.json", trial(name, reward))
        write(tmp_path / name / "agent" / "trajectory.json", atif("a"))
        copy("claude_code_stream.jsonl", tmp_path / name / "agent" / "claude-code.txt")
    assert runs(tmp_path, "passed") == {"won": (True,), "lost": (False,), "broke": (None,)}
    assert calls(tmp_path)["won"] == "cat a.pypytest -q"
    assert runs(tmp_path / "won" / "agent" / "trajectory.json", "passed") == {"won": (True,)}


def test_each_swe_bench_experiment_is_judged_by_its_own_reports(tmp_path):
    first, second = "a__a-1", "a__a-2"
    for task in first, second:
        copy("swe_agent.traj", tmp_path / "x" / "trajs" / f"{task}.traj")
        copy("mini_swe_agent.traj.json", tmp_path / "y" / task / f"{task}.traj.json")
        copy("mini_swe_agent.traj.json", tmp_path / "z" / f"{task}.traj.json")
    write(tmp_path / "x" / "results" / "results.json", {"resolved": [first]})
    write(tmp_path / "y" / "model.run.json", {"resolved_ids": [second], "unresolved_ids": [first]})
    write(tmp_path / "z" / "logs" / first / "report.json", {first: {"resolved": True}})
    found = runs(tmp_path, "source_file", "task_id", "passed").values()
    verdicts = {(Path(file).relative_to(tmp_path).parts[0], task): v for file, task, v in found}
    assert [verdicts[name, task] for name in "xyz" for task in (first, second)] == [
        *(True, False),
        *(False, True),
        *(True, None),
    ]


@pytest.mark.parametrize(("output", "failed"), [("1 failed", True), ("1 passed", False)])
def test_a_masked_exit_code_does_not_hide_a_failed_check(tmp_path, output, failed):
    [call] = claude("s", "a")
    call["message"]["content"][0]["input"]["command"] = "python -m pytest t.py; true"
    block = {"type": "tool_result", "tool_use_id": "a", "content": output}
    path = write(tmp_path / "s.jsonl", call, {"type": "user", "message": {"content": [block]}})
    [event] = mf.load(path).events().to_pylist()
    assert (event["state"], event["is_error"], event["check_failed"]) == ("TEST", False, failed)
