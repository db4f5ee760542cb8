"""Gemini CLI's sessions and streams, on simulated records."""

import pytest

from tabled import at, rows, write

HEADER = {"sessionId": "s", "projectHash": "p", "startTime": at(0), "directories": ["/app"]}
TIMEOUT = "Command was automatically cancelled because it exceeded the timeout of 5.0 minutes."


def message(kind, second, content, **more):
    return {"id": f"m{second}", "timestamp": at(second), "type": kind, "content": content, **more}


def reply(second, *calls):
    tokens = {"input": 100, "cached": 60, "output": 3, "thoughts": 2}
    return message("gemini", second, "Hm", model="pro", tokens=tokens, toolCalls=calls)


def shell(command, status="success", **response):
    result = [{"functionResponse": {"id": command, "response": response}}] if response else None
    call = {"id": command, "name": "run_shell_command", "args": {"command": command}}
    return {**call, "status": status, "result": result}


def test_a_session_fills_every_column_once_however_often_it_is_rewritten(tmp_path):
    messages = [
        message("user", 1, [{"text": "<session_context>/app</session_context>"}]),
        message("user", 2, [{"text": "Fix it"}]),
        reply(3, shell("ls", output="Output: a.py")),
        message("user", 4, [{"functionResponse": {"id": "ls"}}]),
        message("info", 5, "Request cancelled."),
        message("user", 6, "/stats"),
        message("user", 7, "Go on"),
        reply(8, shell("make", "executing")),
    ]
    masked = reply(3, shell("ls", output="<tool_output_masked>gone</tool_output_masked>"))
    summary = [message("user", 9, "<state_snapshot>…"), message("gemini", 10, "Got it.")]
    rewrite = {"$set": {"messages": [*summary, *messages[:2], masked, *messages[3:]]}}
    ending = [reply(11), message("error", 12, "[API Error: quota]")]
    path = write(tmp_path / "s", HEADER, *messages, rewrite, *ending)
    events = [(0, 0, "ok", 12), (1, 1, "unanswered", None)]
    assert rows(path, "events", "turn prompt outcome output_chars") == events
    columns = "timestamp cache_read_tokens prompt_chars reply_chars interrupted follows_compaction"
    assert rows(path, "turns", columns) == [
        (3, 60, 6, 2 + 17, True, False),
        (8, 60, 5, 2 + 19, False, False),
        (11, 60, None, 2, False, True),
    ]
    facts = "started_at project interruptions compactions exit_status input_tokens output_tokens"
    assert rows(path, "runs", facts) == [(0, "/app", 1, 1, "api_error", 300, 15)]


@pytest.mark.parametrize(
    ("status", "response", "expected"),
    [
        ("cancelled", {"error": "[Operation Cancelled] Reason: User denied execution."}, "refused"),
        ("error", {"error": "Tool execution denied by policy."}, "refused"),
        ("cancelled", {"error": "[Operation Cancelled] Reason: Operation cancelled"}, "cancelled"),
        ("cancelled", {}, "cancelled"),
        ("success", {"output": "Command was cancelled by user before it could end."}, "cancelled"),
        ("success", {"output": TIMEOUT}, "timeout"),
        ("success", {"output": "Output: no rule\nExit Code: 2"}, "failed"),
        ("success", {"output": f"Output: {TIMEOUT}"}, "ok"),
    ],
)
def test_how_a_command_ended(tmp_path, status, response, expected):
    path = write(tmp_path / "s", HEADER, reply(1, shell("make", status, **response)))
    assert rows(path, "events", "outcome is_error") == [
        (expected, expected not in {"ok", "failed"})
    ]


def event(kind, second, **more):
    return {"type": kind, "timestamp": at(second), **more}


def stream(session):
    yield event("init", 1, session_id=session, model="pro")
    yield event("message", 1, role="user", content="Fix it")
    yield event("message", 2, role="assistant", content="Let me", delta=True)
    for name in "ab":
        yield event("tool_use", 3, tool_id=name, tool_name="glob", parameters={"pattern": name})
    yield event("tool_result", 4, tool_id="b", status="error", error={"message": "Bad pattern"})
    yield event("tool_result", 5, tool_id="a", status="success", output="a.py")
    yield event("message", 6, role="assistant", content="Done", delta=True)


def test_a_stream_has_a_turn_between_results(tmp_path):
    stats = {"input_tokens": 90, "cached": 50, "output_tokens": 9}
    path = write(tmp_path / "s", *stream("s"), event("result", 7, status="success", stats=stats))
    events = [(0, 0, "ok", 2000), (0, 0, "failed", 1000)]
    assert rows(path, "events", "turn prompt outcome duration_ms") == events
    turns = [(2, 6, 6 + 2 * 16, None), (6, None, 4, None)]
    assert rows(path, "turns", "timestamp prompt_chars reply_chars input_tokens") == turns
    facts = "started_at exit_status input_tokens cache_read_tokens"
    assert rows(path, "runs", facts) == [(1, "success", 90, 50)]


def test_joined_streams_stay_apart_and_say_how_they_ended(tmp_path):
    outage = event("result", 7, status="error", error={"message": "[API Error: 503]"})
    limit = [event("error", 7, severity="error"), event("result", 7, status="success")]
    path = write(tmp_path / "s", *stream("a"), outage, *stream("b"), *limit, *stream("c"))
    statuses = [("a", "api_error"), ("b", "error"), ("c", None)]
    assert rows(path, "runs", "run_id exit_status") == statuses
