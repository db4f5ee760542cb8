"""OpenHands 0.x and its SDK, on simulated files and on real recordings."""

import json
from datetime import UTC, datetime

import pytest

from simulated import Loaded, load

TOKENS = "input_tokens", "cache_read_tokens", "output_tokens"
SILENT = "\n[The command has no new output after 30 seconds.]"
TIMED_OUT = "\n[The command timed out after 120 seconds.]"
BLOCKED = '\n[Your command "ls" is NOT executed. The previous command is still running.]'


def usage(prompt, read=0, completion=1, **more):
    counts = {"prompt_tokens": prompt, "cache_read_tokens": read, "completion_tokens": completion}
    return counts | more


def metrics(*requests, cost=0.25):
    """`requests` are each a response's id and its usage."""
    total = {name: sum(used[name] for _, used in requests) for name in usage(0)}
    return {
        "accumulated_cost": cost * len(requests),
        "accumulated_token_usage": total,
        "token_usages": [used | {"response_id": key} for key, used in requests],
        "costs": [{"cost": cost}] * len(requests),
    }


def action(kind, response=None, source="agent", **args):
    metadata = response and {"tool_call_metadata": {"model_response": {"id": response}}}
    return {"source": source, "action": kind, "args": args, **(metadata or {})}


def observation(kind, content="", caused=True, **extras):
    event = {"source": "agent", "observation": kind, "content": content, "extras": extras}
    return event | ({"cause": None} if caused else {})


def history(*events):
    """Gives ids and times. An observation's cause is the event before it."""
    return [
        event
        | {"id": at, "timestamp": f"2026-01-01T00:00:{at:02}"}
        | ({"cause": at - 1} if "cause" in event else {})
        for at, event in enumerate(events)
    ]


def sdk(kind, source="agent", **fields):
    return {"kind": kind, "source": source, **fields}


def sdk_action(response, **arguments):
    fields = {"tool_name": "terminal", "tool_call_id": "c", "action": arguments}
    return sdk("ActionEvent", id=response * 20, llm_response_id=response * 20, **fields)


def sdk_observation(text="", **fields):
    seen = {"content": [{"text": text}], **fields}
    return sdk("ObservationEvent", "environment", tool_call_id="c", observation=seen)


def sdk_message(source, text, **fields):
    return sdk("MessageEvent", source, llm_message={"content": [{"text": text}]}, **fields)


def conversation(name, events, status="finished", **models):
    state = {
        "agent": {"llm": {"model": "m"}},
        "workspace": {"working_dir": "/app"},
        "execution_status": status,
        "stats": {"usage_to_metrics": models},
    }
    files = {f"{name}/events/event-{at:05}.json": [event] for at, event in enumerate(events)}
    return files | {f"{name}/base_state.json": [state]}


def in_both_versions(steps):
    """`steps` are each a command, whether it is input, its exit code, output and suffix."""
    old, new = [], []
    for at, (command, is_input, code, output, suffix) in enumerate(steps):
        metadata = {"exit_code": code, "suffix": suffix}
        old += [action("run", command=command, is_input=is_input)]
        old += [observation("run", output, metadata=metadata)]
        new += [sdk_action(str(at), command=command, is_input=is_input)]
        new += [sdk_observation(output, exit_code=code, metadata=metadata)]
    return history(*old), new


@pytest.mark.parametrize("version", [0, 1])
def test_the_rest_of_a_slow_command_comes_with_later_calls(tmp_path, version):
    steps = [
        ("pytest", False, -1, "..", SILENT),
        ("ls", False, -1, "", BLOCKED),
        ("", False, -1, "1 failed in 70s", SILENT),
        ("", True, 1, "", ""),
        ("pip uninstall x", False, -1, "Proceed?", SILENT),
        ("y", True, 0, "Gone", ""),
        ("npm start", False, -1, "", SILENT),
        ("C-c", True, 130, "^C", ""),
        ("make", False, -1, "", TIMED_OUT),
        ("C-c", True, 130, "^C", ""),
        ("sleep 99", False, -1, "", SILENT),
    ]
    found = load(tmp_path, {"a.jsonl": in_both_versions(steps)[version]})
    poll = ("ok", None, False)
    assert found.events("outcome", "exit_code", "check_failed") == [
        *[("failed", 1, True), ("failed", -1, False), poll, poll],
        *[("ok", 0, False), poll],
        *[("cancelled", 130, False), poll],
        *[("timeout", 130, False), poll],
        ("timeout", -1, False),
    ]
    assert found.events("output_chars")[:3] == [2, 0, 15]


def test_an_evaluation_fills_every_column(tmp_path):
    events = history(
        action("system", openhands_version="0.40.0"),
        action("message", source="user", content="Fix it."),
        action("run", "r1", command="ls"),
        action("run", "r1", command="pwd"),
        observation("error", "Missing required parameters", caused=False),
        action("message", content="May I?"),
        action("message", source="user", content="Yes."),
        action("condensation", summary="So far."),
        action("finish", "r4"),
    )
    requests = [("r1", usage(100)), ("r2", usage(110, 90)), ("r3", usage(120)), ("r4", usage(40))]
    summary = {"response": {"id": "s", "usage": usage(200, completion=20)}}
    tests = {"FAIL_TO_PASS": {"success": ["a"], "failure": []}, "PASS_TO_PASS": {"failure": ["b"]}}
    line = {
        "instance_id": "task",
        "instance": {"repo": "acme/shop"},
        "test_result": {"git_patch": "diff"},
        "report": {"resolved": False, "failed_apply_patch": False, "tests_status": tests},
        "history": events,
        "metrics": metrics(*requests) | {"condenser": [summary]},
    }
    found = load(tmp_path, {"output.jsonl": [line]})
    assert found.events("turn", "prompt") == [(0, 0), (0, 0), (4, 1)]
    assert found.turns("kind", *TOKENS, "cost_usd", "prompt_chars", "follows_compaction") == [
        ("reply", 100, 0, 1, 0.25, 7, False),
        ("rejected", 110, 90, 1, 0.25, None, False),
        ("reply", 120, 0, 1, 0.25, None, False),
        ("compaction", 200, 0, 20, None, 4, False),
        ("reply", 40, 0, 1, 0.25, None, True),
    ]
    assert found.turns("rejection")[1] == "Missing required parameters"
    assert found.runs(*TOKENS, "cost_usd", "compactions") == [(570, 90, 24, 1, 1)]
    start = datetime(2026, 1, 1, tzinfo=UTC)
    assert found.runs("started_at", "project", "agent_version") == [(start, "acme/shop", "0.40.0")]
    report = "has_patch", "patch_applied", "tests_passed", "tests_failed", "tests_broken"
    assert found.runs(*report) == [(True, True, 1, 0, 1)]


def test_an_action_that_waits_for_leave_is_one_call(tmp_path):
    events = history(
        action("run", "r1", command="rm a", confirmation_state="awaiting_confirmation"),
        action("run", "r1", command="rm a", confirmation_state="rejected"),
        observation("user_rejected", "Action has been rejected by the user!"),
        action("run", "r2", command="rm b", confirmation_state="awaiting_confirmation"),
        action("run", "r2", command="rm b", confirmation_state="confirmed"),
        observation("error", "Stopped.", error_id="AGENT_ERROR$ERROR_ACTION_NOT_EXECUTED_STOPPED"),
        action("change_agent_state", source="user", agent_state="stopped"),
    )
    found = load(tmp_path, {"a.jsonl": events})
    assert found.events("turn", "outcome") == [(0, "refused"), (1, "cancelled")]
    assert found.turns("interrupted") == [False, True]


def test_a_delegate_is_a_sub_agent_whose_finish_does_not_end_the_run(tmp_path):
    events = history(
        action("delegate", "r1", agent="Browser"),
        action("message", source="user", content="TASK: look"),
        action("finish", "r2"),
        observation("delegate", "Found.", caused=False),
    )
    found = load(tmp_path, {"a.jsonl": events})
    assert found.events("agent_id", "outcome") == [(None, "ok"), ("Browser-1", "unanswered")]
    assert found.runs("exit_status") == [None]


def test_a_conversation_fills_every_column(tmp_path):
    events = [
        sdk_message("user", "Fix it."),
        sdk_action("a", command="ls"),
        sdk("AgentErrorEvent", tool_call_id="c", error="Tool call cancelled by interrupt."),
        sdk("InterruptEvent", "user"),
        sdk("ConversationErrorEvent", "environment", code="RateLimitError"),
        sdk_message("user", "Go on."),
        sdk("Condensation", "environment", summary="So far.", llm_response_id="s"),
        sdk_message("user", "Function 'fly' not found in available tools"),
        sdk_message("agent", "Done.", llm_response_id="b"),
    ]
    agent = metrics(("a" * 20, usage(100, 60)), ("x", usage(30)), ("b", usage(40)))
    files = conversation("c", events, condenser=metrics(("s", usage(200))), agent=agent)
    found = load(tmp_path, files)
    assert found.events("outcome", "turn", "prompt") == [("cancelled", 0, 0)]
    assert found.turns("kind", "prompt", "input_tokens", "interrupted", "follows_compaction") == [
        ("reply", 0, 100, True, False),
        ("compaction", 1, 200, False, False),
        ("rejected", 1, 30, False, True),
        ("reply", 1, 40, False, False),
    ]
    assert found.runs(*TOKENS, "cost_usd", "project") == [(370, 60, 4, 1, "/app")]
    assert found.runs("exit_status", "interruptions", "compactions") == [("finished", 1, 1)]


def test_an_error_after_the_last_reply_is_the_exit_status(tmp_path):
    events = [sdk_action("a", command="ls"), sdk("ConversationErrorEvent", code="APIError")]
    assert load(tmp_path, conversation("c", events)).runs("exit_status") == ["APIError"]


@pytest.mark.parametrize("copies_metrics", [False, True])
def test_a_fork_pays_only_for_its_own_replies(tmp_path, copies_metrics):
    shared, first = sdk_action("a", command="ls"), ("a" * 20, usage(100))
    own = metrics(*[first] * copies_metrics, ("b" * 20, usage(30)))
    files = conversation("s" * 20, [shared], agent=metrics(first))
    files |= conversation("f" * 20, [shared, sdk_action("b", command="pwd")], agent=own)
    found = load(tmp_path, files)
    assert found.events("tool_input") == ["pwd", "ls"]
    assert found.runs("input_tokens", "cost_usd") == [(30, 0.25), (100, 0.25)]


def test_a_fork_that_never_ran_takes_nothing_from_its_source(tmp_path):
    events = [sdk_action("a", command="ls"), sdk_action("b", command="pwd")]
    used = metrics(("a" * 20, usage(100)), ("b" * 20, usage(30)))
    files = conversation("s" * 20, events, agent=used)
    files |= conversation("f" * 20, events[:1], "idle", agent=metrics())
    assert load(tmp_path, files).runs("steps", "input_tokens") == [(2, 130)]


def test_an_acp_call_may_get_its_input_late(tmp_path):
    call = {"tool_call_id": "t", "title": "Terminal", "tool_kind": "execute"}
    used = metrics(("session", usage(10, 500, cache_write_tokens=0)))
    events = [
        sdk("ACPToolCallEvent", **call, status="pending", raw_input={}),
        sdk("ACPToolCallEvent", **call | {"tool_call_id": "u", "tool_kind": "read"}),
        sdk("ACPToolCallEvent", **call, status="failed", raw_input={"command": "pytest"}),
    ]
    found = load(tmp_path, conversation("c", events, agent=used))
    assert found.events("state", "outcome") == [("TEST", "failed"), ("READ", "unanswered")]
    assert found.runs("input_tokens") == [510]


def test_a_real_evaluation_has_a_turn_for_each_request(real_data):
    path = real_data / "formats/openhands/output.jsonl"
    lines = [json.loads(line) for line in path.read_text().split("\n") if line]
    requests = [
        ("reply", *(used[name] for name in usage(0)))
        for line in lines
        for used in line["metrics"]["token_usages"]
    ]
    found = Loaded(path)
    turns = found.turns("kind", *TOKENS)
    # The metrics leave out the one reply that could not be read.
    turns.remove(("rejected", None, None, None))
    assert turns == requests
    assert found.runs("project", "has_patch") == [("ponylang/ponyc", True)] * 2


def test_a_real_stream_has_a_turn_for_each_rise_of_its_totals(real_data):
    found = Loaded(real_data / "formats/openhands/sdk_events.jsonl")
    assert found.turns("input_tokens") == [596, 35_299, 35_579, 35_984]
    assert found.events("turn") == [1, 3]
    assert found.runs(*TOKENS) == [(107_458, 68_193, 1_347)]
