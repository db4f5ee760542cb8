"""Each format, on the simulated files in `formats/` and on real recordings."""

import gzip
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pytest

import markov_fast as mf

SAMPLES = sorted((Path(__file__).parent / "formats").iterdir())
NO_ERROR_FLAG = {"swe_agent", "openai_chat", "agent_journal_trace"}
COST = {"claude_code_stream", "swe_agent", "mini_swe_agent", "openhands", "openhands_sdk"}
COST |= {"harbor_atif", "agent_journal", "agent_journal_trace", "langfuse", "mlflow", "tau2"}
JUDGED = {"inspect", "openai_responses", "tau2"}
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)


def tables(source, **options):
    archive = mf.load(source, **options)
    return archive.events().to_pydict(), archive.runs().to_pylist()


def content(path):
    """All that was read, except where it was."""
    events, runs = tables(path)
    place = {"source_file", "source_position", "run_id", "task_id"}
    return [{k: v for k, v in table.items() if k not in place} for table in [events, *runs]]


@each_sample
def test_every_format_tells_the_same_story(sample):
    """A file is read, then pytest fails; the model reads 100 tokens and writes 10."""
    name = sample.name.split(".")[0]
    events, [run] = tables(sample)
    assert run["format"] == name
    assert events["state"] == ["READ", "TEST"]
    assert events["tool_input"][1] == "pytest -q"
    assert events["source_file"] == [str(sample)] * 2
    assert all(events["source_position"])
    assert not events["is_error"][0]
    assert events["is_error"][1] is (None if name in NO_ERROR_FLAG else True)
    assert (run["input_tokens"], run["output_tokens"]) == (100, 10)
    assert run["cost_usd"] == (0.25 if name in COST else None)
    assert run["passed"] is (False if name in JUDGED else None)
    if name != "agent_journal_trace":
        assert events["error_signature"] == [None, "FAILED t.py::test_x - assert N == N"]
        assert run["model"] == (None if name == "codex_exec" else "m")


@each_sample
def test_neither_name_nor_compression_nor_encoding_matters(sample, tmp_path):
    text = sample.read_bytes()
    forms = {
        "no ending": text,
        "a.txt": text,
        "a.gz": gzip.compress(text),
        "two members.gz": gzip.compress(text[:99]) + gzip.compress(text[99:]),
        "a.zst": pa.compress(text, "zstd", asbytes=True),
        "windows.json": b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        "powershell.json": text.decode().encode("utf-16"),
        "unmarked.json": text.decode().encode("utf-16-be"),
        "wide.json": text.decode().encode("utf-32"),
    }
    for name, form in forms.items():
        (tmp_path / name).write_bytes(form)
        assert content(tmp_path / name) == content(sample), name


@each_sample
def test_a_compressed_copy_beside_its_original_counts_once(sample, tmp_path):
    (tmp_path / sample.name).write_bytes(sample.read_bytes())
    (tmp_path / f"{sample.name}.gz").write_bytes(gzip.compress(sample.read_bytes()))
    assert content(tmp_path) == content(sample)


def test_counting_agrees_with_loading():
    counted = Counter()
    for rows in mf.count(SAMPLES).to_dict().values():
        counted.update({(a, b): n for a, row in rows.items() for b, n in row.items() if n})
    runs = len(SAMPLES)
    ends = {("TEST", "UNKNOWN"): runs - len(JUDGED), ("TEST", "FAILURE"): len(JUDGED)}
    assert counted == {("START", "READ"): runs, ("READ", "TEST"): runs, **ends}


#: Calls that the listings leave out: a sub-agent's in `progress` records, and a log's last reply.
ECHOED = "ae4a77f8-aedd-4bc1-888f-c94edc91af04.jsonl"
UNLISTED = {ECHOED: ["WebSearch"] * 6 + ["WebFetch"] * 6, "request_log.json": ["finish"]}


def test_every_real_file_gives_what_its_folder_expects(real_data):
    listings = sorted(real_data.glob("formats/*/expected.json"))
    assert len(listings) >= 14
    for listing in listings:
        for name, expected in json.loads(listing.read_text()).items():
            events, runs = tables(listing.parent / name)
            errors = None if expected["errors"] is None else events["is_error"].count(True)
            names = events.get("tool_name", [])
            if added := UNLISTED.get(name):
                start = next(n for n in range(len(names)) if names[n : n + len(added)] == added)
                del names[start : start + len(added)]
            found = {"runs": len(runs), "tool_calls": len(names), "tool_names": names}
            assert {**found, "errors": errors} == expected, name


def test_the_whole_folder_of_real_files_counts_each_call_once(real_data):
    folder = real_data / "formats"
    entries = {
        f"{listing.parent.name}/{name}": entry
        for listing in folder.glob("*/expected.json")
        for name, entry in json.loads(listing.read_text()).items()
    }
    # A session saved again later, and two runs that the streams record more fully.
    copies = ["gemini_cli/session_early", "harbor_atif/mteb-leaderboard", "harbor_atif/prove-plus"]
    kept = {name: entry for name, entry in entries.items() if not name.startswith(tuple(copies))}
    replayed = entries["claude_code_session/fork_parent.jsonl"]["tool_calls"]

    command = [sys.executable, "-m", "markov_fast", "analyze", folder, "--json", "--strict"]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    events, runs = tables(folder)
    # The echoed calls are listed with the sub-agent's own file.
    listed = sum(entry["tool_calls"] for entry in kept.values())
    assert len(events["state"]) == listed - replayed + len(UNLISTED["request_log.json"])
    top_level = sum(entry["runs"] for name, entry in kept.items() if "/subagents/" not in name)
    assert result["input"]["runs"] == len(runs) == top_level
    assert result["input"]["events"] == events["agent_id"].count(None)
    assert {run["task_id"] for run in runs if run["passed"]} == {
        "browser/1",
        "django__django-13670",
        "django__django-17029",
        "prove-plus-comm",
    }


def test_the_small_cases(real_data):
    cases = real_data / "cases"
    events, [run] = tables(cases / "one_reply_two_lines.jsonl")
    assert events["tool_name"] == ["Read", "Grep"]
    assert (run["input_tokens"], run["output_tokens"]) == (100, 159)

    events, [run] = tables(cases / "subagent")
    assert (events["tool_name"], events["agent_id"]) == (["Agent", "Grep"], [None, "1"])

    assert tables(cases / "codex_custom_tool.jsonl")[0]["state"] == ["READ", "EDIT"]
    assert tables(cases / "lone_surrogate.jsonl")[0]["is_error"] == [True]

    events, _ = tables(cases / "unsorted_tied_times.csv")
    assert events["run_id"] == ["r1", "r1", "r1", "r2"]
    assert events["tool_name"] == ["Read", "Edit", "Bash", "Grep"]

    events, [run] = tables(cases / "duplicate_spans.jsonl")
    assert events["tool_name"] == ["read", "edit"]


ARGUMENTS, FAILURE = {"command": "pytest"}, "KeyError: 'id'"


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (
            {"tool_calls": [{"id": "1", "name": "bash", "args": ARGUMENTS}]},
            {"tool_call_id": "1", "content": FAILURE, "is_error": True},
        ),
        (
            [{"toolUse": {"toolUseId": "1", "name": "bash", "input": ARGUMENTS}}],
            [{"toolResult": {"toolUseId": "1", "status": "error", "content": [{"text": FAILURE}]}}],
        ),
        (
            [{"type": "tool-call", "toolCallId": "1", "toolName": "bash", "args": ARGUMENTS}],
            [{"type": "tool-result", "toolCallId": "1", "isError": True, "result": FAILURE}],
        ),
    ],
)
def test_messages_of_other_libraries_keep_their_calls(tmp_path, call, result):
    messages = [
        {"role": role, **(body if isinstance(body, dict) else {"content": body})}
        for role, body in [("user", "Go"), ("assistant", call), ("tool", result)]
    ]
    (tmp_path / "run.json").write_text(json.dumps(messages))
    events, _ = tables(tmp_path / "run.json")
    assert (events["state"], events["is_error"]) == (["TEST"], [True])
    assert events["error_signature"] == [FAILURE]
