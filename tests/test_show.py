"""`markov-fast show`, and the commands that lead to it."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import markov_fast as mf
import s3_server
from markov_fast.analysis.transcript.parts import Call
from markov_fast.analysis.transcript.reading import Transcriber
from markov_fast.archive.trace_files import TraceFiles
from markov_fast.archive.view import View
from markov_fast.report.opening import Opener
from test_cli import run

TESTS = Path(__file__).parent
SESSION = "3f9c2a71-0000-4000-8000-000000000001"
KEY = "sk-ant-api03-" + "Zq7x" * 10
FAILED = "E   AssertionError: 1 != 2\n1 failed in 0.1s"


def session(path, *items, name=SESSION, agent=None, start=0):
    """A Claude Code session. An item is a prompt, or a tool, its input and its output."""
    lines = []

    def add(kind, message):
        at = start + len(lines)
        lines.append(
            {"type": kind, "sessionId": name, "uuid": f"{name}-{agent}-{at}", "message": message}
            | {"timestamp": f"2026-01-05T10:{at // 60:02}:{at % 60:02}Z"}
            | ({"isSidechain": True, "agentId": agent} if agent else {})
        )

    for at, item in enumerate(items):
        if isinstance(item, str):
            add("user", {"role": "user", "content": item})
            continue
        tool, words, output = item
        key, call_id = "command" if tool == "Bash" else "file_path", f"{name}{agent}{at}"
        call = {"type": "tool_use", "id": call_id, "name": tool, "input": {key: words}}
        usage = {"input_tokens": 1000 * (at + 1), "output_tokens": 10}
        reply = {"id": f"msg_{call_id}", "model": "claude-sonnet-4-5", "usage": usage}
        add("assistant", {"role": "assistant", "content": [call], **reply})
        result = {"tool_use_id": call_id, "content": output, "is_error": output == FAILED}
        add("user", {"role": "user", "content": [{"type": "tool_result", **result}]})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def table(path, runs, **columns):
    """`runs` maps an id, a variant and a task to its states."""
    rows = [
        {"run_id": run_id, "variant": variant, "task_id": task, "state": state.rstrip("!")}
        | {"is_error": state.endswith("!"), **columns}
        for (run_id, variant, task), states in runs.items()
        for state in states.split()
    ]
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def shown(*arguments):
    result = run("show", *arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def squeezed(output):
    return [" ".join(line.split()) for line in output.splitlines()]


@pytest.fixture
def stuck(tmp_path):
    test = ("Bash", "pytest -x", FAILED)
    items = ["Mend the cart", ("Read", "cart.py", "def total(): ..."), test, test, test]
    return session(
        tmp_path / "traces" / "a.jsonl", *items, "Try the tax", ("Read", "tax.py", "RATE")
    )


def test_a_run_has_its_prompts_calls_and_loops_in_order(stuck):
    lines = squeezed(shown(stuck.parent, "9c2a"))
    listing = lines[lines.index("step state outcome at took cost call") + 1 : -4]
    assert [line.partition(" $")[0] for line in listing if "↳" not in line] == [
        "▶ prompt 1, 2026-01-05 10:00 UTC",
        "Mend the cart",
        "1 READ ok 10:00:01 1.0s",
        "┌ degenerate loop: steps 2-4, 3 cycles",
        "│ 2 TEST failed 10:00:03 1.0s",
        "│ 3 TEST failed 10:00:05 1.0s",
        "│ 4 TEST failed 10:00:07 1.0s",
        "└",
        "▶ prompt 2, 2026-01-05 10:00 UTC",
        "Try the tax",
        "5 READ ok 10:00:10 1.0s",
    ]
    assert sum("↳ AssertionError" in line for line in listing) == 3
    # Nothing follows the last step, so it costs its own turn: 7,000 tokens at $3 and 10 at $15.
    assert listing[-1].endswith("$0.021 Read tax.py")
    assert "def total" not in "".join(lines)


def test_steps_add_the_outputs_of_just_those(stuck):
    output = shown(stuck, SESSION, "--steps", "4-5")
    assert (output.count("> 1 failed in 0.1s"), output.count("> RATE")) == (1, 1)
    assert "def total" not in output
    assert "> def total" in shown(stuck, SESSION, "--steps", "1")


def test_a_subagent_is_indented_under_the_call_that_started_it(tmp_path):
    session(tmp_path / "a.jsonl", "Go", ("Task", "look", "done"), ("Read", "late.py", "x"))
    side = tmp_path / SESSION / "subagents" / "agent-s1.jsonl"
    session(side, ("Read", "inner.py", "inner text"), agent="s1", start=1)
    lines = shown(tmp_path, SESSION, "--steps", "1-2").splitlines()
    places = [next(it for it in lines if word in it) for word in ("Task", "inner.py", "late.py")]
    assert sorted(places, key=lines.index) == places
    outer, inner, _ = (len(line) - len(line.lstrip()) for line in places)
    assert inner == outer + 4
    assert any(line.endswith("> inner text") for line in lines)


def test_a_refused_reply_is_shown():
    assert "reply refused: " in shown(TESTS / "cases/mini_swe_agent_format_error/input")


@pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")
def test_every_format_gives_its_outputs_again():
    cases = [it for it in TESTS.glob("cases/*/input") if not it.parent.name.startswith("table")]
    for source in (*TESTS.glob("formats/*"), *cases):
        view = View(mf.load(source))
        reader = Transcriber(view, TraceFiles(source))
        for found in map(reader.transcript, view.rows.tolist()):
            parts = (it for _, part in found.parts for it in getattr(part, "parts", [part]))
            calls = [part for part in parts if isinstance(part, Call)]
            assert len(calls) == found.summary.steps + found.summary.subagent_steps, source
            assert not any(found.sources), source
            assert all(it.output is not None for it in calls if it.output_hash), source


def test_a_converted_folder_says_when_its_source_has_changed_or_gone(stuck, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = mf.convert("traces", tmp_path / "converted")
    monkeypatch.chdir(folder)
    assert "> RATE" in (output := shown(folder, SESSION, "--steps", "5"))
    assert "changed" not in output
    stuck.write_text(stuck.read_text().replace("RATE", "FARE"))
    assert "not the output that was counted" in shown(folder, SESSION, "--steps", "5")
    stuck.write_text(stuck.read_text().replace("tax.py", "fee.py"))
    assert "a.jsonl has changed" in (output := shown(folder, SESSION, "--steps", "5"))
    assert "FARE" not in output
    stuck.unlink()
    assert "a.jsonl is gone" in (output := shown(folder, SESSION, "--steps", "5"))
    assert "Read tax.py" in output


def test_a_table_shows_its_own_outputs_or_says_that_it_has_none(tmp_path):
    runs = {("r", "v", "t"): "READ"}
    bare, full = (
        table(tmp_path / "a.parquet", runs),
        table(tmp_path / "b.parquet", runs, output="hi"),
    )
    assert "without a column of outputs" in shown(bare, "r", "--steps", "1")
    assert "> hi" in shown(full, "r", "--steps", "1")
    output = shown(mf.convert(full, tmp_path / "converted"), "r", "--steps", "1")
    assert "> hi" in output
    assert "changed" not in output


def test_users_text_is_masked_harmless_and_cut(tmp_path):
    hostile = f"\x1b]0;title\x07 [bold]x {KEY}"
    huge = "\n".join([hostile, *(f"line {n}" for n in range(100_000))])
    path = session(tmp_path / "a.jsonl", hostile, ("Bash", f"echo {hostile}", huge))
    output = shown(path, "--steps", "1")
    assert output.count(r"\x1b]0;title\x07 [bold]x [masked]") == 3
    assert "\x1b" not in output
    assert "… cut: 99,601 lines, " in output
    assert "> line 99999" in output


def test_an_ambiguous_name_lists_commands_that_each_open_one_run(tmp_path):
    ids = ["task-1", "task-10", "-dash", "it's $(odd)", "new\nline here"]
    runs = {
        (it, variant, None): "READ " * (at + 1) for at, it in enumerate(ids) for variant in "ab"
    }
    source = table(tmp_path / "my events.parquet", runs)
    result = run("show", source, "task")
    assert result.exit_code == 2
    assert "'task' fits 4 runs" in result.stderr
    assert result.stderr.count("markov-fast show") == 4
    opener = Opener(archive := mf.load(source))
    for row, facts in enumerate(archive.runs().to_pylist()):
        echo = ["bash", "-c", f"printf '%s\\0' {opener.command(row)}"]
        words = subprocess.run(echo, capture_output=True, text=True, check=True).stdout
        lines = run(*words.split("\0")[1:-1]).stdout.splitlines()
        assert (lines[1], lines[3].split()[0]) == (facts["variant"], str(facts["steps"]))


def test_a_command_is_short_and_outlives_a_filter(stuck, monkeypatch):
    monkeypatch.chdir(stuck.parents[1])
    wanted = "markov-fast show traces 3f9c2a71 --steps 2-4"
    assert Opener(mf.load("traces")).command(0, 2, 4) == wanted
    assert Opener(mf.load("traces", since="2026-01-01")).command(0, 2, 4) == wanted
    files = [
        session(Path(f"traces/s{n}.jsonl"), ("Read", "a", "b"), name=f"s{n}") for n in range(5)
    ]
    assert Opener(mf.load(files)).command(0) == "markov-fast show 'traces/s*.jsonl' s0"


def test_a_store_is_read_again_and_its_credentials_are_not_printed(stuck):
    with s3_server.running() as s3:
        bucket = s3.bucket(stuck.parent)
        output = shown(s3.url(bucket), SESSION) + shown(s3.url(bucket), SESSION, "--steps", "5")
    assert "> RATE" in output
    assert shlex.quote(s3.url(bucket, login="")) in output
    assert s3.key not in output
    assert "wJal" not in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing"], "no run has 'nothing' in its id or task"),
        ([SESSION, "--steps", "9"], "ends at step 5"),
        ([SESSION, "--steps", "0-2"], "count from 1"),
        ([SESSION, "--steps", "x"], "not a step or a range"),
        ([SESSION, "--variant", "zzz"], "the variant 'zzz'"),
    ],
)
def test_bad_arguments(stuck, arguments, message):
    result = run("show", stuck, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_two_runs_of_a_task_are_aligned(tmp_path):
    runs = {
        ("x", "new", "t1"): "READ EDIT TEST",
        ("y", "old", "t1"): "READ SEARCH SEARCH EDIT TEST!",
        ("z", "old", "t10"): "READ",
    }
    lines = squeezed(shown(table(tmp_path / "e.parquet", runs), "--task", "t1"))
    assert "They diverge at step 2, after 1 step with the same states." in lines
    assert [line.strip("─ ") for line in lines[lines.index("new old") + 1 :][:6]] == [
        "1 READ ~ 1 READ",
        "they diverge here",
        "> 2 SEARCH",
        "> 3 SEARCH",
        "2 EDIT ~ 4 EDIT",
        "3 TEST ! 5 TEST ✗",
    ]


def test_the_command_after_a_split_opens_a_run_of_each_side(tmp_path):
    # The two variants both ran on either side, so that left alone `show` would set them apart.
    lines = [
        f"{variant}.{day}+{task},t{task},{variant},2026-03-{day}T10:00:00,READ,{day > 15}"
        for day in (10, 20)
        for variant in "ab"
        for task in range(6)
    ]
    path = tmp_path / "calls.csv"
    path.write_text("\n".join(["run_id,task_id,variant,timestamp,state,passed", *lines]))
    compared = run("compare", path, "--split", "2026-03-15").stdout.splitlines()
    command = next(line for line in compared if "--task" in line)
    output = "\n".join(squeezed(shown(*shlex.split(command)[2:])))
    assert "left a.10+0 · a · failed" in output
    assert "right a.20+0 · a · passed · 1 step · 2026-03-20" in output
    assert "more run" not in output


def test_runs_in_the_same_states_part_where_their_calls_do(tmp_path):
    rows = [
        {"run_id": name, "variant": name, "task_id": "t", "tool_name": "Read", "tool_input": path}
        for name in "ab"
        for path in ("same.py", f"{name}.py")
    ]
    pq.write_table(pa.Table.from_pylist(rows), path := tmp_path / "e.parquet")
    assert "They diverge at step 2, after 1 step with the same calls." in shown(path, "--task", "t")


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_only_a_terminal_gets_a_pager_and_a_closed_pipe_is_no_error(stuck, tmp_path):
    import pty

    paged = tmp_path / "paged"
    command = [sys.executable, "-m", "markov_fast", "show", stuck]
    env = os.environ | {"PAGER": f"tee {paged}", "LINES": "5", "TERM": "xterm"}
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=env)
    assert (done.returncode, done.stderr, paged.exists()) == (0, b"", False)
    master, terminal = pty.openpty()
    subprocess.run(command, stdin=terminal, stdout=terminal, env=env, check=True, timeout=120)
    for descriptor in (writer, master, terminal):
        os.close(descriptor)
    assert "Mend the cart" in paged.read_text()
