"""Claude Code's sessions and streams, on simulated records."""

import pytest

from tabled import at, rows, write

SESSION = "0b9c1f52-7d0e-4c57-9a31-5e8f2a6d4c10"
OTHER = "f3a8e6d1-42b7-4e09-8c55-1d7b9e0a2f64"
REJECTED = "The user doesn't want to proceed with this tool use."


def line(kind, second, **more):
    head = {"type": kind, "sessionId": SESSION, "uuid": f"u{second}", "timestamp": at(second)}
    return {**head, "cwd": "/app", "version": "2.1.9", **more}


def user(second, content, **more):
    return line("user", second, message={"content": content}, **more)


def reply(second, *blocks, of=None, usage=None, model="opus", **more):
    message = {"id": f"msg_{second if of is None else of:020}", "model": model}
    message |= {"content": list(blocks), "usage": usage or {"input_tokens": 10, "output_tokens": 1}}
    return line("assistant", second, message=message, **more)


def text(words):
    return {"type": "text", "text": words}


def use(name, tool="Bash", **arguments):
    return {"type": "tool_use", "id": name, "name": tool, "input": arguments or {"command": name}}


def result(second, name, output="ok", *, failed=False, **more):
    block = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": failed}
    return user(second, [block], **more)


def outage(second):
    return reply(second, text("API Error: 529"), model="<synthetic>", isApiErrorMessage=True)


def streamed(*records):
    """As a stream has them: only results keep their time."""
    yield {"type": "system", "subtype": "init", "session_id": SESSION, "cwd": "/app"}
    for record in records:
        lost = {"sessionId", "cwd", "version"} | (
            {"timestamp"} if record["type"] != "user" else set()
        )
        yield {k: v for k, v in record.items() if k not in lost} | {"session_id": SESSION}


def closing(**more):
    return {"type": "result", "subtype": "success", **more}


def test_a_session_fills_every_column(tmp_path):
    cached = {"input_tokens": 2, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 8}
    cached["cache_creation"] = {"ephemeral_1h_input_tokens": 5}
    records = [
        user(1, "Fix it"),
        reply(2, text("Looking"), usage={**cached, "output_tokens": 9}),
        reply(3, use("ls"), of=2, usage={**cached, "output_tokens": 4}),
        result(5, "ls", "é.py"),
        reply(6, use("rm")),
        result(7, "rm", REJECTED, failed=True),
        user(8, [text("[Request interrupted by user for tool use]")]),
        line("system", 9, subtype="compact_boundary"),
        user(10, "So far: nothing.", isCompactSummary=True),
        user(11, "Go on"),
        reply(12, use("make"), model="haiku"),
    ]
    for path in write(tmp_path / "once", *records), write(tmp_path / "twice", *records * 2):
        assert rows(path, "events", "turn prompt outcome output_chars duration_ms") == [
            (0, 0, "ok", 4, 2000),
            (1, 0, "refused", len(REJECTED), 1000),
            (2, 1, "unanswered", None, None),
        ]
        tokens = "input_tokens cache_read_tokens cache_write_tokens cache_write_1h_tokens"
        assert rows(path, "turns", f"{tokens} output_tokens")[0] == (40, 30, 8, 5, 9)
        sizes = "prompt_chars reply_chars interrupted follows_compaction"
        assert rows(path, "turns", f"timestamp model {sizes}") == [
            (2, "opus", 6, 7 + 17, False, False),
            (6, "opus", None, 17, True, False),
            (12, "haiku", 5, 19, False, True),
        ]
        facts = "started_at project agent_version interruptions compactions input_tokens"
        assert rows(path, "runs", facts) == [(1, "/app", "2.1.9", 1, 1, 60)]


@pytest.mark.parametrize(
    ("record", "is_prompt"),
    [
        (user(3, "<b> is not closed"), True),
        (user(3, [text("<ide_opened_file>a.py</ide_opened_file>"), text("Why?")]), True),
        (user(3, "<system-reminder>Be brief.</system-reminder>\nWhy?"), True),
        (user(3, [{"type": "image"}]), True),
        (user(3, "<command-message>review</command-message>"), True),
        (line("attachment", 3, attachment={"type": "queued_command", "prompt": "Also"}), True),
        (user(3, "<command-name>/model</command-name>"), False),
        (user(3, "<local-command-stdout>Set</local-command-stdout>"), False),
        (user(3, "<bash-input>pwd</bash-input>"), False),
        (user(3, "<system-reminder>Be brief.</system-reminder>"), False),
        (user(3, "<task-notification></task-notification>"), False),
        (user(3, "Base directory for this skill", isMeta=True), False),
        (user(3, "Hello", origin={"kind": "peer"}), False),
        (user(3, "Look into it", isSidechain=True), False),
    ],
)
def test_only_the_users_own_messages_are_prompts(tmp_path, record, is_prompt):
    path = write(tmp_path / "s", user(1, "Go"), reply(2, use("a")), record, reply(4, use("b")))
    assert rows(path, "events", "prompt") == [0, int(is_prompt)]


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Permission to use Bash with command rm has been denied.", "refused"),
        ("PreToolUse:Bash hook error: [guard.sh]: not here", "refused"),
        ("Claude requested permissions to use Bash, but you haven't granted it yet.", "refused"),
        ("Exit code 1\nno\n<sandbox_violations>\nwrite\n</sandbox_violations>", "refused"),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", "cancelled"),
        ([text("<tool_use_error>Cancelled: parallel tool call Bash(a) errored")], "cancelled"),
        ("Exit code 137\n[Request interrupted by user for tool use]\n=== RUN", "cancelled"),
        ("Exit code 143\nCommand timed out after 2m 0s", "timeout"),
        ("Exit code 128\nPermission to use this key was revoked", "failed"),
        ("<tool_use_error>String to replace not found in file.</tool_use_error>", "failed"),
    ],
)
def test_a_failure_is_told_from_other_endings(tmp_path, output, outcome):
    path = write(tmp_path / "s", reply(1, use("make")), result(2, "make", output, failed=True))
    assert rows(path, "events", "outcome is_error") == [(outcome, True)]


def test_a_refusal_in_a_hooks_own_words_is_known_by_its_mark(tmp_path):
    call, refusal = reply(1, use("rm")), result(2, "rm", "Not today", failed=True)
    session = write(tmp_path / "session", call, {**refusal, "toolDenialKind": "permission-rule"})
    listed = closing(permission_denials=[{"tool_use_id": "rm"}])
    stream = write(tmp_path / "stream", *streamed(call, refusal, listed))
    assert rows(session, "events", "outcome") == rows(stream, "events", "outcome") == ["refused"]


def notice(status, summary="", names="<task-id>b1</task-id>"):
    fields = f"{names}<status>{status}</status><summary>{summary}</summary>"
    return f"<task-notification>{fields}</task-notification>"


def poll(tool, output, **arguments):
    return [reply(8, use("poll", tool, **arguments)), result(9, "poll", output)]


LAUNCH = "Command running in background with ID: b1. Output is being written to: b1.output"
STARTED = [reply(1, use("pytest")), result(2, "pytest", LAUNCH)]
BROKE = notice("failed", "Background command failed with exit code 2")
QUEUED = {"type": "queued_command", "commandMode": "task-notification", "prompt": BROKE}
MASKED = "<status>completed</status><exit_code>0</exit_code><output>\n1 failed in 2s\n</output>"


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([user(9, BROKE)], ("failed", 2, True, 8000)),
        ([line("queue-operation", 9, content=BROKE), user(20, BROKE)], ("failed", 2, True, 8000)),
        ([line("attachment", 9, attachment=QUEUED)], ("failed", 2, True, 8000)),
        ([user(9, notice("completed", "done (exit code 0)"))], ("ok", 0, False, 8000)),
        ([user(9, notice("killed"))], ("cancelled", None, True, 8000)),
        ([user(9, notice("failed", names="<task-id>b2</task-id>"))], ("ok", None, False, 1000)),
        ([user(9, f"What does {BROKE} mean?")], ("ok", None, False, 1000)),
        (
            poll("BashOutput", "<status>failed</status><exit_code>1</exit_code>", bash_id="b1"),
            ("failed", 1, True, 8000),
        ),
        (poll("TaskOutput", "<status>running</status>", task_id="b1"), ("ok", None, False, 1000)),
        (
            [*poll("TaskOutput", MASKED, task_id="b1"), user(20, notice("completed"))],
            ("ok", 0, True, 8000),
        ),
    ],
)
def test_how_background_work_ended_belongs_to_the_call_that_started_it(tmp_path, later, expected):
    path = write(tmp_path / "s", *STARTED, *later)
    columns = "outcome exit_code is_error check_failed duration_ms output_chars"
    (outcome, code, is_error, check_failed, duration, size), *polls = rows(path, "events", columns)
    assert (outcome, code, is_error or check_failed, duration) == expected
    assert size == len(LAUNCH)
    assert not any(row[2] or row[3] for row in polls)


def test_a_stream_reports_background_work_in_a_record_of_its_own(tmp_path):
    ended = line("system", 9, subtype="task_notification", tool_use_id="pytest", status="failed")
    path = write(tmp_path / "s", *streamed(*STARTED, ended))
    assert rows(path, "events", "outcome") == ["failed"]


def test_a_stream_has_the_times_of_its_results_and_one_prompt(tmp_path):
    usage = {"inputTokens": 1, "cacheReadInputTokens": 12, "cacheCreationInputTokens": 7}
    full = {"type": "message_delta", "usage": {"output_tokens": 50}}
    records = [reply(1, use("a")), line("stream_event", 2, event=full), result(4, "a")]
    records += [reply(5, use("b")), closing(modelUsage={"opus": {**usage, "outputTokens": 51}})]
    path = write(tmp_path / "s", *streamed(*records))
    assert rows(path, "events", "timestamp duration_ms prompt") == [(4, None, 0), (None, None, 0)]
    assert rows(path, "turns", "output_tokens prompt_chars") == [(50, None), (1, None)]
    facts = "started_at project input_tokens cache_read_tokens cache_write_tokens"
    assert rows(path, "runs", facts) == [(4, "/app", 20, 12, 7)]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ([outage(3)], "api_error"),
        ([outage(3), closing(is_error=True)], "api_error"),
        ([closing(is_error=True, terminal_reason="completed")], "api_error"),
        ([closing(is_error=True, terminal_reason="prompt_too_long")], "prompt_too_long"),
        ([closing(is_error=True, subtype="error_max_turns")], "error_max_turns"),
        ([outage(3), reply(4, text("Done")), closing(is_error=False)], "success"),
    ],
)
def test_a_stream_that_ends_in_an_error_is_no_success(tmp_path, ending, status):
    path = write(tmp_path / "s", *streamed(reply(1, use("a")), result(2, "a"), *ending))
    assert rows(path, "runs", "exit_status") == [status]


def test_an_api_error_is_no_turn_and_ends_a_session_only_if_nothing_follows(tmp_path):
    first = write(tmp_path / "a" / "s", user(1, "Go"), reply(2, use("a")), outage(3))
    assert rows(first, "runs", "exit_status model") == [("api_error", "opus")]
    write(tmp_path / "b" / "s", user(4, "Again"), reply(5, use("b")))
    assert rows(tmp_path, "runs", "exit_status") == [None]
    assert rows(tmp_path, "turns", "timestamp") == [2, 5]


def test_an_advisor_and_a_compaction_are_turns_beside_their_reply(tmp_path):
    parts = [
        {"type": "compaction", "input_tokens": 900, "output_tokens": 90},
        {"type": "message", "input_tokens": 10, "output_tokens": 1},
        {"type": "advisor_message", "model": "big", "input_tokens": 70, "output_tokens": 7},
    ]
    usage = {"input_tokens": 10, "output_tokens": 1, "iterations": parts}
    records = [reply(1, use("a"), usage=usage), reply(2, use("b"), of=1, usage=usage)]
    stream = write(tmp_path / "stream", *streamed(*records, closing(usage=usage)))
    for path in write(tmp_path / "session", *records), stream:
        turns = [("reply", "opus", 10), ("compaction", "opus", 900), ("advisor", "big", 70)]
        assert rows(path, "turns", "kind model input_tokens") == turns
        assert rows(path, "events", "turn") == [0, 0]
        assert rows(path, "runs", "input_tokens output_tokens") == [(980, 98)]


def test_a_sub_agent_counts_once_from_progress_records_and_its_own_file(tmp_path):
    work = [user(5, "Look"), reply(6, text("Hm")), reply(7, use("x")), reply(8, use("y"))]
    echoes = [
        line("progress", 20 + n, data={"type": "agent_progress", "agentId": "a1", "message": it})
        for n, it in enumerate([work[2], work[2], work[3]])
    ]
    main = [user(1, "Hi"), reply(2, text("Hi")), user(3, "Go"), reply(4, use("t", "Task"))]
    parent = write(tmp_path / f"{SESSION}.jsonl", *main, *echoes)
    calls = [(None, "t", 1, 1), ("a1", "x", 0, 1), ("a1", "y", 1, 1)]
    assert rows(parent, "events", "agent_id tool_input turn prompt") == calls

    # Its own file stops short of the last call.
    own = [{**record, "isSidechain": True, "agentId": "a1"} for record in work[:3]]
    write(tmp_path / SESSION / "subagents" / "agent-a1.jsonl", *own)
    calls = [(None, "t", 1, 1), ("a1", "x", 1, 1), ("a1", "y", 2, 1)]
    assert rows(tmp_path, "events", "agent_id tool_input turn prompt") == calls
    turns = [(None, 2), (None, 2), ("a1", 4), ("a1", None), ("a1", None)]
    assert rows(tmp_path, "turns", "agent_id prompt_chars") == turns
    assert rows(tmp_path, "runs", "input_tokens") == [50]


STORY = [
    *[user(1, "One"), reply(2, use("a")), result(3, "a"), reply(4, use("b"))],
    *[result(5, "b", "no", failed=True), user(6, "[Request interrupted by user]")],
    *[user(7, "Two"), reply(8, use("c")), result(9, "c"), reply(10, text("Done"))],
]


@pytest.mark.parametrize(
    "cuts",
    [
        [(6, 10), (0, 6)],
        [(3, 10), (0, 3)],
        [(0, 2), (2, 4), (4, 10)],
        [(9, 10), (0, 4), (3, 9)],
        [(0, 1), (0, 4), (0, 10), (0, 10), (6, 10)],
    ],
)
def test_slices_of_a_session_give_the_tables_of_the_whole(tmp_path, cuts):
    whole = write(tmp_path / "whole.jsonl", *STORY)
    for folder, (start, end) in enumerate(cuts):
        write(tmp_path / "slices" / str(folder) / "full.jsonl", *STORY[start:end])
    for table, columns in [
        ("events", "tool_input turn prompt outcome duration_ms output_chars"),
        ("turns", "timestamp prompt prompt_chars input_tokens interrupted"),
        ("runs", "run_id started_at interruptions input_tokens"),
    ]:
        assert rows(tmp_path / "slices", table, columns) == rows(whole, table, columns)


def test_background_work_may_end_in_a_later_slice(tmp_path):
    write(tmp_path / "a" / "s", *STARTED)
    write(
        tmp_path / "b" / "s", user(9, notice("failed", names="<tool-use-id>pytest</tool-use-id>"))
    )
    assert rows(tmp_path, "events", "outcome duration_ms") == [("failed", 8000)]


def test_a_slice_from_the_middle_goes_in_its_place(tmp_path):
    write(tmp_path / "a" / "s", *STORY[:3], *STORY[6:])
    write(tmp_path / "b" / "s", *STORY[3:6])
    assert rows(tmp_path, "events", "tool_input turn") == [("a", 0), ("b", 1), ("c", 2)]


@pytest.mark.parametrize("is_marked", [False, True])
def test_a_fork_keeps_only_its_own_prompts_turns_and_start(tmp_path, is_marked):
    def copied(record):
        mark = {"uuid": f"new-{record['uuid']}", "forkedFrom": {"messageUuid": record["uuid"]}}
        return {**record, **(mark if is_marked else {}), "sessionId": OTHER}

    write(tmp_path / "b.jsonl", *STORY)
    own = [{**it, "sessionId": OTHER} for it in (user(30, "Why?"), reply(31, text("So")))]
    write(tmp_path / "a.jsonl", *map(copied, STORY[:6]), *own)
    runs = rows(tmp_path, "runs", "run_id started_at interruptions input_tokens")
    assert sorted(runs) == [(SESSION, 1, 1, 40), (OTHER, 30, 0, 10)]
    assert (OTHER, 0, 0) in rows(tmp_path, "turns", "run_id turn prompt")
    assert rows(tmp_path, "events", "run_id") == [SESSION] * 3
