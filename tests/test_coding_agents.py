"""The sessions of pi, Cursor, Copilot, VS Code, Cline, Droid, Kimi and Qwen Code."""

import json
from datetime import UTC, datetime

import pytest

import markov_fast as mf
from coding_agents import MORE, START, STORIES, read, records, save

AGENTS = ["pi", "opencode_*", "cursor", "copilot_cli", "vscode_chat", "cline", "droid", "kimi"]
AGENTS += ["qwen_code"]
TOTALS = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd"]
UUID = "0198c0de-0000-4000-8000-00000000000"


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize("agent", AGENTS)
def test_real_files_give_what_their_folders_expect(real_data, agent):
    states = []
    for listing in real_data.glob(f"formats_more/{agent}/expected.json"):
        for name, expected in json.loads(listing.read_text()).items():
            events, _, runs = read(listing.parent / name)
            names, flags = events["tool_name"], events["is_error"]
            found = {"runs": len(runs), "tool_calls": len(names), "tool_names": names}
            found["errors"] = None if set(flags) == {None} else flags.count(True)
            for key in TOTALS:
                if stated := [run[key] for run in runs if run[key] is not None]:
                    found[key] = round(sum(stated), 6)
            assert found == expected, name
            states += events["state"]
    assert states.count("OTHER") < 0.05 * len(states)


@pytest.mark.parametrize(
    ("name", "failed", "tokens"),
    [
        ("cursor/transcript.jsonl", None, None),
        ("cursor/older.txt", None, None),
        ("cline/ui_messages.json", None, 100),
        ("droid", True, 100),
        ("kimi/python.jsonl", True, 100),
        ("opencode/flat.json", True, 100),
        ("vscode_chat/session.json", True, None),
        ("vscode_chat/changes.jsonl", True, None),
    ],
)
def test_the_other_forms_tell_as_much_of_the_story_as_they_record(name, failed, tokens):
    events, turns, [run] = read(MORE / name)
    assert run["format"] == name.split("/")[0]
    assert (events["tool_input"], events["state"]) == (["a.py", "pytest -q"], ["READ", "TEST"])
    assert (events["turn"], events["prompt"], turns["prompt_chars"]) == ([0, 1], [0, 0], [6, None])
    assert (events["is_error"][1], events["exit_code"][1]) == (failed, failed and 1)
    assert events["error_signature"][1] == (failed and "FAILED t.py::test_x - assert N == N")
    assert (run["input_tokens"], run["output_tokens"]) == (tokens, tokens and 10)
    assert not run["interruptions"]


TOOLS = {
    "READ": "read view ReadFile ReadMediaFile read_file list_code_definition_names",
    "SEARCH": "find rg codesearch SemanticSearch semantic_search FetchUrl FetchURL SearchWeb",
    "ORIENT": "ls LS list list_dir list_files",
    "EDIT": "editor Create ApplyPatch StrReplace StrReplaceFile multi_replace_string_in_file",
    "BUILD": "ReadLints get_errors install_python_packages",
    "META": "question report_intent read_bash manage_todo_list new_task SetTodoList agent",
}


def test_the_taxonomy_knows_their_tools():
    named = [(tool, "src/a.py", state) for state, tools in TOOLS.items() for tool in tools.split()]
    named += [(tool, "pytest", "TEST") for tool in ("Execute", "Shell", "exec", "run_in_terminal")]
    named += [("find", "find . -name '*.pyc' -delete", "EDIT"), ("sql", "UPDATE todos", "META")]
    named += [(tool, "{}", "META") for tool in ("skills", "team_run_task", "team_spawn_teammate")]
    named += [("editor", "view a.py", "READ"), ("apply_diff", "a.py", "EDIT")]
    calls = [{"run_id": "r", "tool_name": tool, "tool_input": it} for tool, it, _ in named]
    states = mf.load(calls).events()["state"].to_pylist()
    assert [(tool, it, state) for (tool, it, _), state in zip(named, states, strict=True)] == named


FAILURE = json.dumps("FAILED t.py::test_x - assert 1 == 2\n1 failed in 0.12s")[1:-1]
PI, KIMI, COPILOT = STORIES / "pi.jsonl", STORIES / "kimi.jsonl", STORIES / "copilot_cli.jsonl"
CLINE, QWEN, DROID = (
    STORIES / "cline.json",
    STORIES / "qwen_code.jsonl",
    MORE / "droid/session.jsonl",
)
CLINE_SDK = MORE / "cline" / "sdk.messages.json"
PYTHON_KIMI, VS_CODE = MORE / "kimi/python.jsonl", MORE / "vscode_chat/session.json"
RESULTS = {
    PI: rf"{FAILURE}\n\nCommand exited with code 1",
    KIMI: rf"{FAILURE}\nCommand failed with exit code: 1.",
    PYTHON_KIMI: "Command failed with exit code: 1.",
    COPILOT: rf'true,"result":{{"content":"{FAILURE}\n<exited with exit code 1>',
    CLINE: rf"Command failed with exit code 1.\nOutput:\n{FAILURE}",
    CLINE_SDK: rf'[Command exited with code 1]\n{FAILURE}","error":"Command exited with code 1',
    QWEN: rf"Output: {FAILURE}\nExit Code: 1",
    DROID: rf"Error: Command failed (exit code: 1)\n{FAILURE}",
    VS_CODE: rf"{FAILURE}\n\nCommand exited with code 1",
}


@pytest.mark.parametrize(
    ("story", "result", "outcome", "code"),
    [
        (PI, r"...\n\nCommand timed out after 9 seconds", "timeout", None),
        (PI, r"Command aborted\n\nCommand exited with code 2", "failed", 2),
        (PI, "Command aborted", "cancelled", None),
        (KIMI, "Bash was not run because the user rejected the approval request.", "refused", None),
        (PYTHON_KIMI, "Command killed by timeout (60s)", "timeout", None),
        (COPILOT, 'false,"error":{"code":"rejected","message":"No', "refused", None),
        (COPILOT, r'true,"result":{"content":"exit code 1>\n<exited with exit code 0>', "ok", 0),
        (CLINE, "The user denied this operation.", "refused", None),
        (CLINE, r"{\"status\":\"denied\"}", "refused", None),
        (CLINE, r"{\"status\":\"error\",\"error\":\"No shell\"}", "failed", None),
        (CLINE, r"Command executed in terminal. Exit code: 2\nOutput:\nx", "failed", 2),
        (CLINE, r"Command executed.\nOutput:\nCommand failed with exit code 1", "ok", None),
        (CLINE_SDK, '","error":"Command failed: Command timed out after 9ms', "timeout", None),
        (CLINE_SDK, 'it timed out after 9s","error":"Command exited with code 2', "failed", 2),
        (QWEN, "Command timed out after 9ms before it could complete.", "timeout", None),
        (DROID, "Error: Tool execution cancelled by user", "cancelled", None),
        (VS_CODE, "The user chose to skip the tool call", "refused", None),
        (VS_CODE, "2 passed", None, None),
    ],
    ids=lambda it: getattr(it, "stem", None),
)
def test_outcomes(tmp_path, story, result, outcome, code):
    told = story.read_text()
    assert RESULTS[story] in told
    events, _, _ = read(save(tmp_path / story.name, told.replace(RESULTS[story], result)))
    assert (events["outcome"][1], events["exit_code"][1]) == (outcome, code)
    assert events["is_error"][1] is (outcome and outcome != "ok")


def test_a_fork_of_pi_keeps_only_what_is_new(tmp_path):
    header, *lines = records(PI)
    later = {"timestamp": "2026-01-01T00:01:00Z"}
    aborted = {**lines[3]["message"], "stopReason": "aborted"}
    summary = {"type": "compaction", "id": "s", **later, "usage": {"input": 7, "output": 1}}
    fork = [{**header, "id": "fork", "parentSession": "a.jsonl"}, *lines[:3], summary]
    folder = tmp_path / ".openclaw" / "agents" / "main" / "sessions"
    save(folder / "z.jsonl", [header, *lines])
    save(folder / "fork.jsonl", [*fork, {**lines[3], **later, "message": aborted}])
    save(folder / "sessions.json", {"agent:main:main": {"sessionId": "pi"}})
    events, turns, [fork, first] = read(tmp_path)
    assert events["outcome"] == ["unanswered", "ok", "failed"]
    assert turns["kind"] == ["compaction", "reply", "reply", "reply"]
    assert (fork["input_tokens"], fork["interruptions"], fork["compactions"]) == (57, 1, 1)
    assert (first["agent"], first["input_tokens"], first["project"]) == ("openclaw", 100, "/shop")


def test_cursor_has_its_project_and_sub_agents_in_its_paths(tmp_path):
    home = tmp_path / "projects" / "home-me-shop" / "agent-transcripts"
    lines = records(MORE / "cursor" / "transcript.jsonl")
    save(home / f"{UUID}1" / f"{UUID}1.jsonl", lines)
    save(home / f"{UUID}1" / "subagents" / "helper.jsonl", lines[:2])
    save(home / f"{UUID}1.txt", (MORE / "cursor" / "older.txt").read_text().replace("-q", "-x"))
    events, _, [run] = read(tmp_path)
    assert events["agent_id"] == [None, None, "helper"]
    assert run["project"] == "home-me-shop"
    assert run["started_at"] == datetime(2026, 1, 1, 4, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("ending", "interruptions"),
    [
        ({"status": "aborted"}, 1),
        ({"status": "error", "error": "User aborted request"}, 1),
        ({"status": "error", "error": "Overloaded"}, 0),
    ],
)
def test_cursor_has_two_ways_to_say_that_the_user_stopped_it(tmp_path, ending, interruptions):
    lines = [*records(MORE / "cursor" / "transcript.jsonl"), {"type": "turn_ended", **ending}]
    _, _, [run] = read(save(tmp_path / "a.jsonl", lines))
    assert run["interruptions"] == interruptions
    assert run["exit_status"] == ("aborted" if interruptions else "error")


def test_copilots_totals_when_it_is_killed_resumed_or_bills_each_request(tmp_path):
    def totals(lines):
        _, turns, [run] = read(save(tmp_path / "events.jsonl", lines))
        return run["input_tokens"], run["output_tokens"], turns["input_tokens"]

    *work, shutdown = records(COPILOT)
    assert totals(work) == (None, 10, [None, None])
    early = json.loads(json.dumps(shutdown).replace("100", "50").replace(": 10,", ": 5,"))
    assert totals([*work[:5], early, *work[5:], shutdown]) == (100, 10, [None, None])
    assert totals([*work[:5], early, *work[5:]]) == (50, 10, [None, None])
    bill = {"type": "session.usage_record", "data": {"usage": {"inputTokens": 50}}}
    assert totals([*work[:2], bill, *work[2:], bill]) == (100, 10, [50, 50])


@pytest.mark.parametrize("states_output", [True, False])
@pytest.mark.parametrize("second", [(130, 10, 2), (80, 5, 1)])
def test_copilot_may_count_on_or_start_again_when_resumed(tmp_path, states_output, second):
    def shutdown(read, written, requests):
        usage = {"inputTokens": read, "outputTokens": written}
        by_model = {"m": {"usage": usage, "requests": {"count": requests}}}
        return {"type": "session.shutdown", "data": {"modelMetrics": by_model}}

    said = {"messageId": "a", "content": "Done", "outputTokens": 5 if states_output else None}
    reply, resume = {"type": "assistant.message", "data": said}, {"type": "session.resume"}
    lines = [records(COPILOT)[0], reply, shutdown(50, 5, 1), resume, shutdown(0, 0, 0), resume]
    lines += [reply, shutdown(*second), shutdown(*second)]
    _, _, [run] = read(save(tmp_path / "events.jsonl", lines))
    assert (run["input_tokens"], run["output_tokens"]) == (130, 10)


def test_companions_are_passed_over_only_beside_their_trace(tmp_path):
    save(tmp_path / "a" / "events.jsonl", records(COPILOT))
    for name in ("a/workspace.yaml", "a/checkpoints/index.md", "b/plan.md", "b/state.json"):
        save(tmp_path / name, "{}")
    unknown = mf.load(tmp_path)._reading.unknown
    assert list(unknown) == [str(tmp_path / "b" / name) for name in ("plan.md", "state.json")]


def test_a_chat_of_vs_code_and_its_transcript_are_one_run(tmp_path):
    workspace = tmp_path / "workspaceStorage" / "f00"
    chat = records(VS_CODE) | {"sessionId": f"{UUID}1"}
    save(workspace / "chatSessions" / "a.json", chat)
    save(workspace / "chatSessions" / "new.json", {**chat, "sessionId": "new", "requests": []})
    save(workspace / "workspace.json", {"folder": "file:///c%3A/my%20shop"})
    transcript = COPILOT.read_text().replace('"copilot"', f'"{UUID}1"').splitlines(keepends=True)
    save(workspace / "transcripts" / "a.jsonl", "".join(transcript[:5]))
    events, _, [run] = read([workspace / "chatSessions", workspace / "transcripts"])
    assert (events["output_chars"][0], len(events["state"])) == (len("x = 1"), 2)
    assert run["project"] == "c:/my shop"


def test_a_request_without_rounds_has_the_calls_that_vs_code_showed():
    events, turns, [run] = read(MORE / "vscode_chat" / "shown.json")
    assert events["tool_name"][:3] == ["read_file", "grep_search", "insert_edit_into_file"]
    assert events["state"] == ["READ", "SEARCH", "EDIT", "TEST", "BUILD"]
    assert events["path"][:3] == ["/shop/a.py", None, "/shop/a.py"]
    assert events["outcome"] == [None, None, None, "failed", "cancelled"]
    assert (events["turn"], turns["interrupted"]) == ([None] * 5, [True])
    assert (run["project"], run["model"]) == ("/shop", "m")


def test_the_screen_adds_an_exit_code_to_rounds_but_no_call_and_a_click_is_no_prompt(tmp_path):
    chat = json.loads(VS_CODE.read_text().replace(RESULTS[VS_CODE], "2 passed"))
    [request], [shown] = chat["requests"], records(MORE / "vscode_chat" / "shown.json")["requests"]
    request["response"] = shown["response"]
    shown["response"][6]["toolSpecificData"]["terminalCommandState"]["exitCode"] = 0
    click = {"message": {"text": "Continue"}, "confirmation": "Continue"}
    chat["requests"].append({"requestId": "q2", "response": [{"value": "Done"}], **click})
    events, turns, _ = read(save(tmp_path / "chat.json", chat))
    assert (events["outcome"], events["exit_code"]) == ([None, "ok"], [None, 0])
    assert turns["prompt"] == [0, 0, 0]


def test_a_change_that_leads_nowhere_is_listed(tmp_path):
    stray = {"kind": 1, "k": ["requests", 7, "result"], "v": {}}
    path = save(tmp_path / "a.jsonl", [*records(MORE / "vscode_chat" / "changes.jsonl"), stray])
    with pytest.raises(mf.InputError, match=r"line 5.*not there"):
        read(path)


def cline_task(folder, messages=None, shown=None):
    save(folder / "ui_messages.json", shown or records(MORE / "cline" / "ui_messages.json"))
    save(folder / "task_metadata.json", {"environment_history": [{"cline_version": "3.1"}]})
    return save(folder / "api_conversation_history.json", messages or records(CLINE))


def test_clines_screen_gives_its_conversation_times_and_a_bill(tmp_path):
    conversation = cline_task(tmp_path / str(START))
    for source in (tmp_path, conversation):
        events, turns, [run] = read(source)
        assert (events["cost_usd"], events["outcome"]) == ([0.125] * 2, ["ok", "failed"])
        assert [time.second for time in turns["timestamp"]] == [1, 3]
        assert (run["input_tokens"], run["cache_read_tokens"], run["cost_usd"]) == (100, 40, 0.25)
        assert (run["project"], run["agent_version"]) == ("/shop", "3.1")


def test_without_the_screen_the_cache_is_split_for_the_turns_alone(tmp_path):
    told = CLINE.read_text().replace('"m"', '"claude-opus-4-6"').replace(":20,", ":15,", 1)
    _, turns, [run] = read(save(tmp_path / "task.json", told))
    assert (turns["cache_read_tokens"], turns["cache_write_tokens"]) == ([0, 15], [15, 5])
    assert (run["input_tokens"], run["cache_read_tokens"]) == (95, None)
    assert "guess" in str(mf.cost(tmp_path / "task.json"))
    assert "guess" not in str(mf.cost(CLINE_SDK))


def test_a_session_of_clines_sdk_with_its_manifest_and_a_teammate(tmp_path):
    lead = records(CLINE_SDK)
    name = lead["sessionId"]
    folder = tmp_path / "sessions" / name
    work = json.loads(json.dumps(lead["messages"]).replace("msg_", "own_"))
    lead["messages"].insert(3, {"role": "user", "content": [text("[SYSTEM] Go on")]})
    save(folder / f"{name}.messages.json", lead)
    save(folder / f"{name}.json", {"cwd": "/shop", "status": "cancelled"})
    save(folder / f"{name}.compaction.json", {"messages": work})
    # A teammate's later file repeats its earlier one.
    save(folder / "mate__a.messages.json", {**lead, "agent": "teammate", "messages": work[:3]})
    save(folder / "mate__b.messages.json", {**lead, "agent": "teammate", "messages": work})
    save(tmp_path / "sessions" / "sessions.index.json", {})
    events, turns, [run] = read(tmp_path)
    assert events["agent_id"] == [None, None, "mate__a", "mate__b"]
    assert (events["state"], events["outcome"]) == (["READ", "TEST"] * 2, ["ok", "failed"] * 2)
    assert (events["path"][0], events["exit_code"][1]) == ("a.py", 1)
    assert events["error_signature"][1] == "FAILED t.py::test_x - assert N == N"
    assert (turns["prompt"][:2], turns["prompt_chars"][0]) == ([0, 0], len("Fix it"))
    assert (run["input_tokens"], run["cache_read_tokens"], run["cost_usd"]) == (200, 80, 0.5)
    assert (run["run_id"], run["project"], run["exit_status"]) == (name, "/shop", "cancelled")


def test_equal_tasks_in_folders_of_one_name_are_two_runs(tmp_path):
    for arm in "ab":
        cline_task(tmp_path / arm / "django__django-13670")
    assert len(read(tmp_path)[2]) == 2


def test_roo_counts_the_cache_within_input_and_has_sub_tasks(tmp_path):
    tasks = tmp_path / "rooveterinaryinc.roo-cline" / "tasks"
    for name, parent in [(f"{UUID}1", None), (f"{UUID}2", f"{UUID}1")]:
        cline_task(tasks / name)
        save(tasks / name / "history_item.json", {"workspace": "/roo", "parentTaskId": parent})
    events, _, [run] = read(tmp_path)
    assert events["agent_id"] == [None, None, f"{UUID}2", f"{UUID}2"]
    assert (run["agent"], run["project"]) == ("roo-code", "/roo")
    assert (run["input_tokens"], run["cache_read_tokens"], run["cost_usd"]) == (120, 80, 0.5)


def test_cline_tells_calls_results_and_prompts_from_what_only_quotes_them(tmp_path):
    def exchange(reply, *blocks):
        user = {"role": "user", "content": [text(block) for block in blocks]}
        return [{"role": "assistant", "content": reply}, user]

    quoted = "[read_file for 'b'] Result:\nThe tool execution failed <feedback>No</feedback>"
    content = "<content><read_file>x</read_file></content>"
    write = f"<write_to_file><path>a.md</path>{content}</write_to_file>"
    messages = [
        records(CLINE)[0],
        *exchange("I might use <read_file>.", "[ERROR] You did not use a tool in your response!"),
        *exchange(f"With <write_to_file>:\n{write}", "[write_to_file for 'a.md'] Result:", "Saved"),
        *exchange(
            "<read_file><args><file><path>a</path></file></args></read_file>",
            "[read_file for 'a'] Result:",
            quoted,
        ),
        *exchange(
            "<attempt_completion><result>Done</result></attempt_completion>",
            "[attempt_completion] Result:\n<feedback>More</feedback>",
        ),
        *exchange("<execute_command><command>a && b < c</command></execute_command>"),
    ]
    events, turns, _ = read(save(tmp_path / "task.json", messages))
    assert events["tool_input"] == ["a.md", "a", '{"result":"Done"}', "a && b < c"]
    assert events["outcome"] == ["ok", "ok", "ok", "unanswered"]
    assert (events["prompt"], turns["kind"][0]) == ([0, 0, 0, 1], "rejected")


def test_droid_adds_up_the_settings_of_a_session_and_its_sub_agent(tmp_path):
    header, *lines = records(DROID)
    hidden = {"role": "user", "content": "Go on", "visibility": "llm_only"}
    save(
        tmp_path / "a.jsonl",
        [header, *lines[:3], {"type": "message", "message": hidden}, *lines[3:]],
    )
    save(tmp_path / "b.jsonl", [{**header, "id": "b", "callingSessionId": "droid"}, *lines[:3]])
    for name in "ab":
        save(tmp_path / f"{name}.settings.json", records(DROID.with_suffix(".settings.json")))
    events, _, [run] = read(tmp_path)
    assert (events["agent_id"], events["prompt"]) == ([None, None, "b"], [0, 0, 0])
    assert (run["model"], run["input_tokens"]) == ("m", 200)

    save(tmp_path / "a.settings.json", '{"model": ')
    with pytest.raises(mf.InputError, match=r"a\.settings\.json.*cut short"):
        read(tmp_path)


def test_kimis_agents_are_one_run(tmp_path):
    for agent in ("main", "agent-0"):
        save(tmp_path / "s" / "agents" / agent / "wire.jsonl", records(KIMI))
    save(tmp_path / "s" / "agents" / "main" / "plans" / "plan.md", "1. Fix it")
    save(tmp_path / "s" / "state.json", {"workDir": "/shop"})
    events, _, [run] = read(tmp_path)
    assert events["agent_id"] == [None, None, "agent-0", "agent-0"]
    assert (run["run_id"], run["project"], run["input_tokens"]) == ("s", "/shop", 200)


def test_what_the_python_kimi_writes_twice_counts_once(tmp_path):
    header, *lines = records(PYTHON_KIMI)
    own = [{**line, "timestamp": line["timestamp"] + 10} for line in lines]
    echoes = [
        {
            "timestamp": line["timestamp"] + 0.5,
            "message": {
                "type": "SubagentEvent",
                "payload": {"agent_id": "a1", "event": line["message"]},
            },
        }
        for line in own
    ]
    save(tmp_path / "s" / "wire.jsonl", [header, *lines, *echoes])
    save(tmp_path / "s" / "context.jsonl", [{"role": "user", "content": "Fix it"}])
    for _ in ("echoed", "and in its own file"):
        events, _, [run] = read(tmp_path)
        assert (events["agent_id"], run["input_tokens"]) == ([None, None, "a1", "a1"], 200)
        save(tmp_path / "s" / "subagents" / "a1" / "wire.jsonl", [header, *own])


def test_qwens_forks_and_sub_agents(tmp_path):

    lines = [{**line, "uuid": f"{UUID}{at}"} for at, line in enumerate(records(QWEN))]
    copied = [
        {**it, "sessionId": "fork", "forkedFrom": {"messageUuid": it["uuid"]}} for it in lines
    ]
    own = {**lines[3], "sessionId": "fork", "uuid": f"{UUID}9"}
    save(tmp_path / "chats" / "qwen.jsonl", lines)
    save(tmp_path / "chats" / "fork.jsonl", [*copied, own])
    aside = [{**line, "agentId": "x", "isSidechain": True} for line in records(QWEN)[:3]]
    save(tmp_path / "subagents" / "qwen" / "agent-x.jsonl", aside)
    save(tmp_path / "subagents" / "qwen" / "agent-x.meta.json", {"agentId": "x"})
    events, _, runs = read(tmp_path)
    assert events["agent_id"] == [None, None, None, "x"]
    assert {run["run_id"]: run["input_tokens"] for run in runs} == {"fork": 50, "qwen": 150}
