"""Codex's rollouts and `exec --json`, on simulated files and on real recordings."""

import json
from datetime import UTC, datetime

import pytest

from simulated import Loaded, load

HEADER = {"id": "t" * 20, "cwd": "/app", "originator": "codex_cli_rs", "cli_version": "0.155.0"}
PATCH = "*** Begin Patch\n*** Update File: a.sh\n@@\n-pytest\n+tools.web__run()\n*** End Patch"


def event(kind, **fields):
    return "event_msg", {"type": kind, **fields}


def message(role, text):
    return "response_item", {"type": "message", "role": role, "content": [{"text": text}]}


def prompt(text):
    return [message("user", text), event("user_message", message=text)]


def call(key, name, arguments):
    given = arguments if isinstance(arguments, str) else json.dumps(arguments)
    item = {"type": "function_call", "call_id": key * 20, "name": name, "arguments": given}
    return "response_item", item


def answer(key, output):
    return "response_item", {"type": "function_call_output", "call_id": key * 20, "output": output}


def exchange(key, name, arguments, output):
    return [call(key, name, arguments), answer(key, output)]


def script(key, source, *printed, status="completed", name="exec"):
    texts = [it if isinstance(it, str) else json.dumps(it) for it in printed]
    blocks = [{"text": text} for text in [f"Script {status}\nWall time 1 s\nOutput:\n", *texts]]
    return exchange(key, name, source, blocks)


def exited(code, output=""):
    return f"Chunk ID: 1\nProcess exited with code {code}\nOutput:\n{output}"


def running(session, output=""):
    return f"Chunk ID: 1\nProcess running with session ID {session}\nOutput:\n{output}"


def result(output="", **end):
    return {"chunk_id": "1", **end, "output": output}


def usage(tokens):
    return dict(zip(["input_tokens", "cached_input_tokens", "output_tokens"], tokens, strict=True))


def count(total, last=None):
    info = {"total_token_usage": usage(total), "last_token_usage": usage(last or total)}
    return event("token_count", info=info)


def record(response, tokens):
    return "token_usage_record", {"response_id": response, "usage": usage(tokens)}


def lines(*items, **header):
    items = [("session_meta", HEADER | header), ("turn_context", {"model": "m"}), *items]
    return [
        {"timestamp": f"2026-01-01T00:00:{at:02}Z", "ordinal": at, "type": kind, "payload": payload}
        for at, (kind, payload) in enumerate(items)
    ]


@pytest.fixture
def rollout(tmp_path):
    return lambda *items: load(tmp_path, {"rollout.jsonl": lines(*items)})


def test_a_rollout_fills_every_column(rollout):
    found = rollout(
        message("user", "<environment_context>\n<cwd>/app</cwd>\n</environment_context>"),
        *prompt("Fix it."),
        message("assistant", "Looking."),
        call("a", "exec_command", {"cmd": "ls"}),
        call("b", "exec_command", {"cmd": "rg x"}),
        answer("a", exited(0, "é")),
        answer("b", exited(1)),
        record("r1", (100, 0, 10)),
        count((100, 0, 10)),
        count((100, 0, 10)),
        record("r2", (120, 100, 30)),
        ("compacted", {"message": "", "compaction_response_id": "r2"}),
        call("c", "exec_command", {"cmd": "sleep 9"}),
        count((150, 20, 15), (50, 20, 5)),
        answer("c", "aborted by user after 1.0s"),
        event("turn_aborted", reason="interrupted"),
        message("user", "<turn_aborted>\nOn purpose.\n</turn_aborted>"),
        ("turn_context", {"model": "n"}),
        *prompt("<task>Stop.</task>"),
        message("assistant", "Done."),
        count((210, 70, 17), (60, 50, 2)),
        event("task_complete"),
    )
    assert found.events("turn", "prompt", "outcome", "output_chars") == [
        (0, 0, "ok", len(exited(0, "é"))),
        (0, 0, "empty", len(exited(1))),
        (2, 0, "cancelled", 26),
    ]
    tokens = "input_tokens", "cache_read_tokens", "output_tokens"
    assert found.turns("kind", "prompt", "model", *tokens) == [
        ("reply", 0, "m", 100, 0, 10),
        ("compaction", 0, "m", 120, 100, 30),
        ("reply", 0, "m", 50, 20, 5),
        ("reply", 1, "n", 60, 50, 2),
    ]
    assert found.turns("prompt_chars", "reply_chars", "interrupted", "follows_compaction") == [
        (7, 8 + 13 + 15, False, False),
        (None, None, False, False),
        (None, 18, True, True),
        (18, 5, False, False),
    ]
    assert found.runs(*tokens, "interruptions", "compactions") == [(330, 170, 47, 1, 1)]
    start = datetime(2026, 1, 1, tzinfo=UTC)
    assert found.runs("started_at", "project", "agent_version") == [(start, "/app", "0.155.0")]


def test_usage_may_come_before_the_items_of_its_reply(rollout):
    found = rollout(
        *prompt("Go."),
        count((10, 0, 1)),
        *exchange("a", "exec_command", {"cmd": "ls"}, exited(0)),
        *exchange("b", "exec_command", {"cmd": "pwd"}, exited(0)),
        count((30, 0, 3), (20, 0, 2)),
        message("assistant", "Done."),
    )
    assert found.events("turn") == [0, 0]
    assert found.turns("input_tokens", "reply_chars") == [(10, 27), (20, 5)]


def test_runs_with_equal_totals_share_no_tokens_but_a_fork_does(tmp_path):
    talk = [*prompt("Hello."), message("assistant", "Hello."), count((10, 0, 1))]
    more = [*prompt("Go."), call("a", "exec_command", {"cmd": "ls"}), count((30, 0, 3), (20, 0, 2))]
    files = {
        "a.jsonl": lines(*talk),
        "b.jsonl": lines(*talk, id="u" * 20),
        "c.jsonl": lines(
            ("session_meta", HEADER), *talk, *more, id="f" * 20, forked_from_id=HEADER["id"]
        ),
    }
    assert load(tmp_path, files).runs("input_tokens") == [10, 10, 20]


def test_a_total_that_a_file_inherits_is_no_reply(tmp_path):
    own = [call("a", "exec_command", {"cmd": "ls"}), count((50, 0, 5), (20, 0, 2))]
    reverted = lines(count((30, 0, 3), (10, 0, 1)), *own, history_base={"thread_id": "t"})
    assert load(tmp_path / "a", {"a.jsonl": reverted}).turns("input_tokens") == [20]
    parents = [message("assistant", "Hello."), count((30, 0, 3))]
    child = lines(*parents, *own, subagent_history_start_ordinal=4)
    assert load(tmp_path / "b", {"b.jsonl": child}).turns("input_tokens") == [20]


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("patch rejected: writing outside of the project", "refused"),
        ('exec_command failed for `ls`: CreateProcess { message: "Rejected(..)" }', "refused"),
        ("approval policy is Never; reject command", "refused"),
        ("Command blocked by PreToolUse hook: no. Command: ls", "refused"),
        ("Wall time: 2.0 seconds\naborted by user", "cancelled"),
        ("aborted", "cancelled"),
        ("Exit code: 124\nWall time: 9 seconds\nOutput:\ncommand timed out after 9 ms", "timeout"),
        ('{"output": "command timed out after 9 ms", "metadata": {"exit_code": 124}}', "timeout"),
        ('exec_command failed: Rejected("Failed to create unified exec process")', "failed"),
        ("exec_command failed for `echo rejected`: no such folder", "failed"),
        ("failed to parse function arguments: missing field `cmd`", "failed"),
        ("a complaint that is new", "failed"),
        (exited(1, "patch rejected by user"), "failed"),
        (exited(0, "aborted"), "ok"),
        (running(1), "unanswered"),
    ],
)
def test_how_a_command_ended(rollout, output, outcome):
    found = rollout(*exchange("a", "exec_command", {"cmd": "make"}, output))
    assert found.events("outcome", "is_error") == [(outcome, outcome not in {"ok", "unanswered"})]


def test_other_tools_answer_without_a_head(rollout):
    refusal = (
        'Wall time: 0.1 seconds\nOutput:\n[{"type":"text","text":"user rejected MCP tool call"}]'
    )
    found = rollout(
        *exchange("a", "update_plan", {}, "Plan updated"),
        *exchange("b", "mcp__db__query", {}, refusal),
        call("c", "mcp__db__query", {}),
        event("mcp_tool_call_end", call_id="c" * 20, result={"Ok": {"isError": True}}),
        answer("c", "no such table"),
        *exchange("d", "fly", {}, "unsupported call: fly"),
        ("response_item", {"type": "web_search_call", "status": "completed", "action": {}}),
    )
    assert found.events("outcome") == ["ok", "refused", "failed", "failed", "ok"]


def test_each_poll_goes_to_the_command_of_its_session(rollout):
    found = rollout(
        *exchange("a", "exec_command", {"cmd": "pytest | tail"}, running(1)),
        *exchange("b", "exec_command", {"cmd": "npm test"}, running(2)),
        *exchange("c", "exec_command", {"cmd": "npm start"}, running(3)),
        *exchange("d", "write_stdin", {"session_id": 1}, running(1, "1 failed in 9s")),
        *exchange("e", "write_stdin", {"session_id": 2}, exited(0, "2 passing")),
        *exchange("f", "write_stdin", {"session_id": 1}, exited(0)),
        *exchange("g", "write_stdin", {"session_id": 3, "chars": "\x03"}, exited(130)),
        *exchange("h", "write_stdin", {"session_id": 3}, "write_stdin failed: Unknown process id"),
    )
    assert found.events("outcome", "exit_code", "check_failed") == [
        ("ok", 0, True),
        ("ok", 0, False),
        ("cancelled", 130, False),
        *[("ok", None, False)] * 4,
        ("failed", None, False),
    ]
    assert found.events("duration_ms", "output_chars")[0] == (11_000, len(running(1)))


def test_scripts_start_commands_and_poll_them(rollout):
    start = "text(await tools.exec_command({cmd: 'pytest'}))"
    poll = "text(await tools.write_stdin({session_id: 7, chars: ''}))"
    found = rollout(
        *script("a", start, result(session_id=7)),
        *script("b", poll, status="running with cell ID 2"),
        *script("c", {"cell_id": "2"}, result("1 failed in 9s", exit_code=1), name="wait"),
        *script("d", start, status="running with cell ID 3"),
        *script("e", {"cell_id": "3", "terminate": True}, status="terminated", name="wait"),
        *script("f", start, result(session_id=7)),
        *script(
            "g",
            f"{poll}; text(await tools.exec_command({{cmd: 'ls'}}))",
            result("error: no", exit_code=2),
            result("a.py", exit_code=0),
        ),
    )
    assert found.events("outcome", "exit_code") == [
        ("failed", 1),
        ("ok", None),
        ("ok", None),
        ("cancelled", None),
        ("ok", None),
        ("failed", 2),
        ("ok", 0),
    ]
    assert found.events("check_failed")[:3] == [True, False, False]


@pytest.mark.parametrize(
    ("printed", "code"),
    [
        ([[result(exit_code=0), result(exit_code=2)]], 2),
        ([json.dumps({"a": result(exit_code=3), "b": result(exit_code=0)}, indent=2)], 3),
        ([[{"status": "fulfilled", "value": result(exit_code=1)}]], 1),
        (["tests: " + json.dumps(result(exit_code=1))], 1),
        ([json.dumps(result("long", exit_code=4))[:-4]], 4),
        (["Exit code: 0\nWall time: 1 s\nOutput:\n", "Exit code: 5\nWall time: 1 s\nOutput:\n"], 5),
        ([result(json.dumps(result(exit_code=1)), exit_code=0)], 0),
        (['{"job": 1, "exit_code": 1}\n{"job": 2, "exit_code": 1}'], None),
    ],
)
def test_a_script_fails_with_any_of_its_commands(rollout, printed, code):
    found = rollout(*script("a", "tools.exec_command({cmd: 'make'})", *printed))
    assert found.events("exit_code", "is_error") == [(code, bool(code))]


def test_events_give_the_exit_codes_that_no_answer_has(rollout):
    def ended(key, command):
        item = {"id": key * 20, "command": ["bash", "-lc", command], "exit_code": 2}
        return event("item_completed", item={"type": "CommandExecution", **item})

    asked, answered = script("b", "text((await tools.exec_command({cmd: 'make'})).output)", "no")
    found = rollout(
        *exchange("a", "exec_command", {"cmd": "pytest"}, running(1)),
        *[asked, ended("a", "pytest"), ended("x", "make"), answered],
    )
    assert found.events("outcome", "exit_code") == [("failed", 2)] * 2


@pytest.mark.parametrize(
    ("source", "state"),
    [
        (f"const p = {json.dumps(PATCH)}; await tools.apply_patch(p)", "EDIT"),
        (f"await tools.apply_patch(`{PATCH}`); tools.exec_command({{cmd: 'cat a.sh'}})", "EDIT"),
        ("tools.exec_command({cmd: 'rg x'}); await tools.apply_patch(load('p'))", "EDIT"),
        ('// It\'s next.\ntools.exec_command({"cmd": "cat \\u0027a b\\u0027"})', "READ"),
        ("tools.web__run({search_query: [{q: 'pytest'}]})", "SEARCH"),
    ],
)
def test_what_a_script_does(rollout, source, state):
    assert rollout(*script("a", source)).events("state") == [state]


def test_only_an_error_that_ends_the_last_task_is_the_exit_status(tmp_path):
    start, end, error = event("task_started"), event("task_complete"), event("error")
    endings = {
        "turn.failed": [start, error, end],
        "task_complete": [start, event("task_complete", error={}), start, end, error],
        None: [start, error, message("assistant", "Back.")],
    }
    for status, items in endings.items():
        assert load(tmp_path, {"a.jsonl": lines(*items)}).runs("exit_status") == [status]


def test_exec_has_prompts_and_outcomes_but_no_turns(tmp_path):
    def item(stage, key, kind="command_execution", **fields):
        return {"type": f"item.{stage}", "item": {"id": key, "type": kind, **fields}}

    begin = [{"type": "thread.started", "thread_id": "t"}, {"type": "turn.started"}]
    events = [
        *begin,
        item("started", "0", command="pytest"),
        item("started", "1", "web_search", query=""),
        item("completed", "1", "web_search", query="pytest"),
        item("completed", "2", command="rm a", status="declined"),
        item("completed", "3", "mcp_tool_call", server="db", tool="query", status="failed"),
        item("started", "4", command="npm start"),
        item("completed", "4", command="npm start", status="in_progress", aggregated_output=""),
        {"type": "turn.completed", "usage": usage((100, 40, 10))},
        item("completed", "0", command="pytest", status="failed", exit_code=1),
        *begin,
        item("completed", "4", "file_change", changes=[{"path": "a"}], status="completed"),
        {"type": "error", "message": "stream disconnected"},
    ]
    found = load(tmp_path, {"exec.jsonl": events})
    assert found.events("tool_name", "tool_input", "prompt", "outcome") == [
        ("exec_command", "pytest", 0, "failed"),
        ("web_search", "pytest", 0, "ok"),
        ("exec_command", "rm a", 0, "refused"),
        ("mcp__db__query", "", 0, "failed"),
        ("exec_command", "npm start", 0, "unanswered"),
        ("apply_patch", "a", 1, "ok"),
    ]
    assert set(found.events("turn")) == {None}
    assert found.runs("exit_status", "input_tokens", "cache_read_tokens") == [("error", 100, 40)]


def test_real_rollouts_have_a_turn_for_each_count(real_data):
    paths = sorted(real_data.glob("formats/codex_rollout/*.jsonl"))
    assert paths
    for path in paths:
        payloads = [json.loads(line)["payload"] for line in path.read_text().split("\n") if line]
        turns, calls, prompts = [], [], -1
        for payload in payloads:
            kind = payload.get("type", "")
            prompts += kind == "user_message"
            if kind.endswith("_call"):
                calls.append((len(turns), prompts))
            elif kind == "token_count":
                last = payload["info"]["last_token_usage"]
                turns.append((prompts, *(last[name] for name in usage((0, 0, 0)))))
        found = Loaded(path)
        assert found.turns("prompt", "input_tokens", "cache_read_tokens", "output_tokens") == turns
        assert found.events("turn", "prompt") == calls
        assert found.runs("project") == [payloads[0]["cwd"]]
