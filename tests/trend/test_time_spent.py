"""Wall time, on simulated sessions whose parts were added up by hand."""

import json
from datetime import timedelta

import pyarrow as pa
import pytest
from trend_support import FIRST

import markov_fast as mf
from markov_fast.analysis.time_spent import time_spent
from markov_fast.archive.view import View
from markov_fast.report.privacy import without_inputs
from markov_fast.report.sentences.time_spent import word_time
from markov_fast.report.terminal.console import as_text
from markov_fast.report.terminal.time_screen import time_section

REJECTED = "The user doesn't want to proceed with this tool use."


def line(kind, second, message, **more):
    time = (FIRST + timedelta(seconds=second)).isoformat()
    head = {"type": kind, "sessionId": "s", "uuid": f"{kind}{second}", "timestamp": time}
    return head | {"message": message} | more


def prompt(second):
    return line("user", second, {"content": "Go on"})


def reply(second, block=None, of=None, **more):
    message = {"id": f"msg_{of or second:020}", "model": "m"}
    content = [block or {"type": "text", "text": "Done"}]
    return line("assistant", second, message | {"content": content}, **more)


def call(second, name, tool="Bash", of=None, **more):
    arguments = {"command": name} if tool == "Bash" else {"file_path": name}
    return reply(
        second, {"type": "tool_use", "id": name, "name": tool, "input": arguments}, of, **more
    )


def result(second, name, output="ok", failed=False, **more):
    block = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": failed}
    return line("user", second, {"content": [block]}, **more)


@pytest.fixture
def spent(tmp_path):
    def of(*records):
        (tmp_path / "s.jsonl").write_text("".join(json.dumps(it) + "\n" for it in records))
        time = time_spent(View(mf.load(tmp_path / "s.jsonl")))
        assert sum(time.by_source.values()) == time.total_seconds
        assert sum(time.by_program.values()) == time.by_source["tools"]
        return time

    return of


def parts(time):
    return {name: seconds for name, seconds in time.by_source.items() if seconds}


def test_each_part_of_a_session(spent):
    time = spent(
        *(prompt(0), call(5, "pytest"), result(65, "pytest")),
        *(call(70, "a.py", "Edit"), result(190, "a.py"), reply(193)),
        *(prompt(793), call(800, "b.py", "Edit"), result(801, "b.py"), reply(805)),
    )
    assert parts(time) == {"model": 24, "tools": 61, "approval": 120, "away": 600}
    assert time.by_program == {"pytest": 60, "Edit": 1}
    assert [(it.program, it.waits, it.calls) for it in time.waiting] == [("Edit", 1, 2)]
    assert (time.slowest[0].longest.step, time.slowest[0].longest.input) == (1, "pytest")
    assert without_inputs(time).slowest[0].longest.input is None


def test_a_call_in_line_behind_another_is_neither_slow_nor_waiting(spent):
    calls = call(2, "pytest"), call(12, "a.py", "Edit", of=2)
    time = spent(prompt(0), *calls, result(72, "pytest"), result(73, "a.py"), reply(75))
    assert parts(time) == {"model": 14, "tools": 61}
    assert time.by_program == {"pytest": 60, "Edit": 1}


def test_a_sub_agent_is_counted_once(spent):
    inner = {"isSidechain": True, "agentId": "helper"}
    time = spent(
        *(prompt(0), call(2, "job", "Task")),
        *(call(10, "pytest", **inner), result(40, "pytest", **inner), reply(45, **inner)),
        *(result(46, "job"), reply(50)),
    )
    assert parts(time) == {"model": 20, "tools": 30}
    assert time.slowest[0].longest.step is None


def test_a_job_in_the_background_holds_nothing_up(spent):
    report = "<task_id>j1</task_id><status>completed</status><exit_code>0</exit_code>"
    poll = {"type": "tool_use", "id": "poll", "name": "TaskOutput", "input": {"task_id": "j1"}}
    time = spent(
        *(
            prompt(0),
            call(2, "make"),
            result(3, "make", "Command running in background with ID: j1"),
        ),
        *(reply(5), prompt(105), reply(107, poll), result(127, "poll", report), reply(130)),
    )
    assert parts(time) == {"model": 10, "tools": 20, "away": 100}


def test_a_refusal_was_a_wait_and_a_night_is_none(spent):
    time = spent(
        *(prompt(0), call(1, "make"), result(31, "make", REJECTED, failed=True)),
        *(prompt(41), call(42, "a.py", "Edit"), result(36_042, "a.py"), reply(40_042)),
    )
    assert parts(time) == {"model": 2, "approval": 3630, "away": 32_410, "unexplained": 4000}


def test_a_command_waits_only_if_its_program_can_be_quick(spent):
    def calls(program, seconds):
        for at, taken in enumerate(seconds, 1):
            yield call(100 * at, f"{program} f{at}")
            yield result(100 * at + taken, f"{program} f{at}")

    assert parts(spent(*calls("cat", [1, 1, 1, 1, 30])))["approval"] == 30
    assert "approval" not in parts(spent(*calls("cat", [20, 20, 20, 20, 30])))
    assert "approval" not in parts(spent(*calls("cat a && pytest", [1, 1, 1, 1, 30])))
    staging = [*calls("git add", [1, 1, 1, 9, 30])]
    assert "approval" not in parts(spent(prompt(0), *staging))
    assert parts(spent(prompt(0), reply(1), prompt(2), *staging))["approval"] == 30
    edit = call(1, "a.py", "Edit"), result(21, "a.py")
    assert parts(spent(prompt(0), *edit, *staging))["approval"] == 20 + 9 + 30


def test_tables_get_what_their_columns_allow():
    def of(**columns):
        events = pa.table({"run_id": ["r"] * 2, "tool_name": ["Read", "Edit"], **columns})
        return word_time(time_spent(View(mf.load(events))))

    times, durations = [FIRST, FIRST + timedelta(seconds=30)], [10_000.0, 20_000.0]
    assert parts(of(timestamp=times, duration_ms=durations)) == {"model": 20, "tools": 30}
    assert parts(of(timestamp=times)) == {"undivided": 30}
    unplaced = of(duration_ms=durations)
    assert [(it.program, it.seconds) for it in unplaced.slowest] == [("Edit", 20), ("Read", 10)]
    assert "wall time is unknown" in as_text(time_section(unplaced))
    assert "record no times" in as_text(time_section(of()))


def test_the_parts_of_real_sessions_sum_to_their_spans(raw_corpus):
    archive = mf.load(raw_corpus("team_history"))
    spans = {}
    for turn in archive.turns().select(["run_id", "timestamp", "prompted_at"]).to_pylist():
        spans.setdefault(turn.pop("run_id"), []).extend(filter(None, turn.values()))
    time = time_spent(View(archive))
    assert sum(time.by_source.values()) == pytest.approx(time.total_seconds, abs=1e-3)
    # A session may end with a call, which is after its last turn.
    least = sum((max(times) - min(times)).total_seconds() for times in spans.values())
    assert least - 1 <= time.total_seconds <= least * 1.05
    assert time.waiting[0].program == "Edit"
