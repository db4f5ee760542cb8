"""Tracing platforms and agent frameworks, on simulated files and on real recordings."""

import json
from pathlib import Path

import pytest

import markov_fast as mf
from markov_fast.errors import InputError

TESTS = Path(__file__).parent
MORE = TESTS / "formats_more"
RECORDED = ["google_adk", "langchain_messages", "langfuse", "langsmith", "mlflow"]
RECORDED += ["openai_responses", "tau2"]
FAILURE = "FAILED t.py::test_x - assert N == N"


def read(source, **options):
    archive = mf.load(source, strict=True, **options)
    return archive.events().to_pydict(), archive.turns().to_pydict(), archive.runs().to_pylist()


def sample(name):
    [path] = (TESTS / "formats").glob(f"{name}.*")
    return path


def saved(folder, *records, name="run.jsonl"):
    (folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder / name


def fields(row, *names):
    return tuple(row[name] for name in names)


@pytest.mark.parametrize("name", RECORDED)
def test_every_real_file_gives_what_its_folder_expects(real_data, name):
    folder = real_data / "formats_more" / name
    listing = json.loads((folder / "expected.json").read_text())
    for file, expected in listing.items():
        events, _, runs = read(folder / file)
        found = {
            "runs": len(runs),
            "tool_calls": len(events["tool_name"]),
            "tool_names": events["tool_name"],
            "errors": None if expected["errors"] is None else events["is_error"].count(True),
            "passed": [run["passed"] for run in runs],
        }
        for total in expected.keys() - found.keys():
            found[total] = pytest.approx(sum(run[total] or 0 for run in runs), abs=1e-6)
        assert found == {"passed": [None] * len(runs), **expected}, file
        assert {run["format"] for run in runs} == {name}
        assert None not in events["prompt"] + events["output_chars"][:1]
        # Two tasks set a call in the history, which no reply of the model made.
        assert events["turn"].count(None) == (2 if file == "mock/results.json" else 0)
    assert len(read(folder)[2]) == sum(expected["runs"] for expected in listing.values())


@pytest.mark.parametrize("name", [*RECORDED, "pydantic_ai"])
def test_the_prompt_the_reply_and_the_cache_are_kept(name):
    events, turns, [run] = read(sample(name))
    assert (events["prompt"], events["turn"][0]) == ([0, 0], 0)
    assert (turns["prompt_chars"][0], run["cache_read_tokens"]) == (len("Fix x"), 40)
    assert events["outcome"][1] == "failed"
    assert events["output_chars"][0] == len("x = 1")


def test_a_bulk_export_joins_its_tables_and_finds_tools_among_plain_spans():
    events, turns, [run] = read(MORE / "langfuse")
    assert events["tool_input"] == ["a.py", "pytest -q"]
    assert (events["is_error"], events["duration_ms"]) == ([None, True], [None, 1000])
    assert (events["error_signature"], events["turn"]) == ([None, FAILURE], [0, 0])
    assert turns["input_tokens"] == [20, 30]
    assert fields(run, "passed", "task_id", "agent_version") == (True, "seven", "1.2")
    assert run["source_file"].endswith("observations.jsonl")


@pytest.mark.parametrize(("field", "passed"), [("helpful", False), ("", None)])
def test_the_user_chooses_the_score_that_judges(field, passed):
    assert read(MORE / "langfuse", columns={"passed": field})[2][0]["passed"] is passed


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"input": 6, "input_cache_read": 4, "output": 2, "output_reasoning": 1}, (10, 4, 3)),
        ({"input": 10, "input_cached_tokens": 4, "output": 3, "total": 13}, (10, 4, 3)),
        ({"input": 10, "prompt_details.cache_read": 4, "output": 3, "total": 17}, (10, 4, 3)),
        ({"input": 1, "cache_read_input_tokens": 9, "output": 3, "total": 4}, (10, 9, 3)),
        ({"input": 0, "output": 0, "total": 0}, (None, None, None)),
    ],
)
def test_langfuse_counts_cached_tokens_once(tmp_path, usage, expected):
    trace = json.loads(sample("langfuse").read_text())
    trace["observations"][1]["usageDetails"] = usage
    [run] = read(saved(tmp_path, trace))[2]
    assert fields(run, "input_tokens", "cache_read_tokens", "output_tokens") == expected


@pytest.mark.parametrize("command", ['echo "it\'s"\n\\d', "é\x1b\u200b", "None (True,)"])
def test_arguments_as_python_prints_them(tmp_path, command):
    trace = json.loads(sample("langfuse").read_text())
    trace["observations"][2]["input"] = repr({"command": command, "more": [None, (True,)]})
    assert read(saved(tmp_path, trace))[0]["tool_input"][0] == command


def test_nested_runs_count_neither_sums_nor_a_tool_seen_twice():
    events, turns, [run] = read(MORE / "langsmith")
    calls = sorted(zip(events["tool_name"], events["agent_id"], events["outcome"], strict=True))
    assert [call[:2] for call in calls] == [("grep", "task"), ("ls", None), ("task", None)]
    assert calls[0][2] == "timeout"
    assert turns["input_tokens"] == [10, 20]
    assert fields(run, "input_tokens", "cost_usd", "passed") == (30, 0.75, True)
    assert fields(run, "task_id", "exit_status") == ("example", "success")


def test_patches_may_come_first_or_twice_but_not_alone(tmp_path):
    lines = [json.loads(line) for line in sample("langsmith").read_text().splitlines()]
    for order in [lines[::-1], lines + lines]:
        events, _, [run] = read(saved(tmp_path, *order))
        assert (events["is_error"], run["input_tokens"]) == ([False, True], 100)
    assert read(saved(tmp_path, *lines[:6]))[0]["outcome"] == ["ok", "unanswered"]
    with pytest.raises(InputError, match="line 4: this patch ends a LangSmith run"):
        read(saved(tmp_path, *lines[:3], *lines[4:]))


def test_mlflow_version_2():
    events, _, [run] = read(MORE / "mlflow")
    assert events["tool_name"] == ["search", "search", "sha_1", "bash"]
    assert events["error_signature"] == [None, "KeyError: 'id'", None, None]
    assert events["tool_input"][3] == "pytest -q"
    assert fields(run, "run_id", "exit_status", "passed") == ("v2", "ERROR", False)


def test_an_adk_evaluation_with_a_refusal_and_a_branch():
    events, _, [run] = read(MORE / "google_adk")
    assert events["tool_name"] == ["delete", "search"]
    assert (events["outcome"][0], events["agent_id"]) == ("refused", [None, "both.left"])
    assert fields(run, "task_id", "passed", "exit_status") == ("case", False, "MAX_TOKENS")
    assert fields(run, "agent", "input_tokens", "output_tokens") == ("app", 5, 3)


def test_a_voice_run_takes_its_agent_from_the_results_beside_it():
    events, turns, [run] = read(MORE / "tau2")
    assert (events["error_signature"], events["duration_ms"]) == ([FAILURE], [1000])
    assert turns["prompt_chars"] == [len("Fix x"), None]
    assert turns["reply_chars"] == [len('On it{"command": "pytest -q"}'), len("It fails")]
    assert fields(run, "variant", "passed", "project") == ("llm_agent+m", True, "mock")


def test_the_states_of_a_thread_are_one_run(tmp_path):
    messages = [{"type": "human", "content": "Go"}]
    for n in "12":
        calls = [{"id": n, "name": "ls", "args": {}}]
        messages.append({"type": "ai", "id": n * 32, "content": "", "tool_calls": calls})
        messages.append({"type": "tool", "tool_call_id": n, "content": "a.py"})
    states = [{"values": {"messages": messages[:end]}} for end in range(5, 0, -1)]
    events, turns, [_] = read(saved(tmp_path, *states))
    assert (events["outcome"], turns["turn"]) == (["ok", "ok"], [0, 1])


def test_each_bare_list_is_a_run(tmp_path):
    messages = json.loads(sample("pydantic_ai").read_text())
    messages[2]["parts"][0]["outcome"] = "denied"
    events, _, runs = read(saved(tmp_path, messages, messages))
    assert (len(runs), events["outcome"]) == (2, ["refused", "failed"] * 2)


def test_messages_may_have_the_names_of_their_classes_for_types(tmp_path):
    call = {"id": "1", "name": "find", "args": {}}
    messages = [
        {"type": "HumanMessage", "content": "Where?"},
        {"type": "AIMessage", "content": "", "tool_calls": [call]},
        {"type": "ToolMessage", "content": "No", "tool_call_id": "1", "status": "error"},
    ]
    events, _, [run] = read(saved(tmp_path, messages))
    assert (events["outcome"], run["format"]) == (["failed"], "langchain_messages")


def test_langsmiths_runs_may_be_listed_as_spans(tmp_path):
    tool = {"id": "1", "trace_id": "t", "run_type": "tool", "name": "find", "inputs": {}}
    events, _, [run] = read(saved(tmp_path, {"spans": [tool]}))
    assert (events["tool_name"], run["format"]) == (["find"], "langsmith")


def test_results_without_ids_go_to_the_calls_of_their_tools(tmp_path):
    calls = [{"part_kind": "tool-call", "tool_name": name, "args": {}} for name in "ab"]
    results = [
        {"part_kind": "tool-return", "tool_name": "a", "content": "fine"},
        {"part_kind": "retry-prompt", "tool_name": "b", "content": "Try again"},
    ]
    messages = [{"kind": "response", "parts": calls}, {"kind": "request", "parts": results}]
    events, _, _ = read(saved(tmp_path, messages))
    assert events["outcome"] == ["ok", "failed"]


def test_the_agents_sdks_list_of_items(tmp_path):
    failure = "An error occurred while running the tool. Please try again. Error: no city"
    items = [
        {"content": "Weather?", "role": "user"},
        {"type": "function_call", "name": "weather", "call_id": "1", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": failure},
    ]
    for listed in [items, items[1:]]:
        events, _, [run] = read(saved(tmp_path, listed))
        assert (events["is_error"], run["format"]) == ([True], "openai_chat")
