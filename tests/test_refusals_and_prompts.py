"""Refusals and the user's prompts reach the diagnosis, whichever way the calls are read."""

import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.csv
import pytest

import markov_fast as mf

FAILS = ("pytest", "Exit code 1\nValueError: no such colour")
REFUSED = ("pytest", "The user doesn't want to proceed with this tool use.")
EDIT = ("sed -i s/a/b/ a.py", None)
LAP = [FAILS, EDIT, FAILS]
SESSIONS = {
    "stuck": [*LAP, EDIT, *LAP],
    "guided": [FAILS, "try this", EDIT, FAILS, "or this", EDIT, FAILS],
    "refused": [REFUSED, EDIT, REFUSED, EDIT, REFUSED],
}


def records(name, steps):
    for n, step in enumerate(["go", *steps]):
        if isinstance(step, str):
            yield "user", {"content": step}
            continue
        command, error = step
        use = {
            "type": "tool_use",
            "id": f"{name}{n}",
            "name": "Bash",
            "input": {"command": command},
        }
        result = {"type": "tool_result", "tool_use_id": use["id"], "is_error": bool(error)}
        yield "assistant", {"id": f"m{name}{n}", "content": [use]}
        yield "user", {"content": [result | {"content": error or ""}]}


def write(folder, name, steps):
    lines = ({"type": to, "sessionId": name, "message": it} for to, it in records(name, steps))
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(it) + "\n" for it in lines))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sessions")
    for name, steps in SESSIONS.items():
        write(folder, name, steps)
    return folder


def failing_and_stuck(archive):
    found = mf.find(archive, "TEST!"), mf.find(archive, loop="failure")
    return tuple(set(episodes["run_id"].to_pylist()) for episodes in found)


@pytest.mark.parametrize("details", [True, False])
@pytest.mark.parametrize("way", ["traces", "engine", "converted", "reversed export", "csv"])
def test_neither_makes_a_failure_loop(folder, tmp_path, way, details):
    events = mf.load(folder).events()
    pyarrow.csv.write_csv(events, tmp_path / "events.csv")
    source = {
        "converted": mf.convert(folder, tmp_path / "saved"),
        "reversed export": events.take(list(range(len(events)))[::-1]),
        "csv": tmp_path / "events.csv",
    }.get(way, folder)
    with ThreadPoolExecutor(2) as engine:
        archive = mf.load(source, details=details, engine=engine if way == "engine" else None)
    assert failing_and_stuck(archive) == ({"stuck", "guided"}, {"stuck"})


def test_an_export_read_back_knows_that_notes_are_no_change(tmp_path):
    note = ("echo tried >> NOTES.md", None)
    write(tmp_path, "a", [FAILS, note, FAILS, note, FAILS])
    for archive in (mf.load(tmp_path), mf.load(mf.load(tmp_path).events())):
        assert failing_and_stuck(archive) == ({"a"}, set())


def test_a_users_columns_of_those_names_say_nothing_of_calls(tmp_path):
    commands = ["pytest", EDIT[0], "pytest", EDIT[0], "pytest"]
    own = {
        "run_id": ["a"] * 5,
        "tool_name": ["Bash"] * 5,
        "tool_input": commands,
        "is_error": [command == "pytest" for command in commands],
        "error_signature": ["ValueError" if it == "pytest" else None for it in commands],
        "outcome": ["cancelled"] * 5,
        "prompt": range(5),
    }
    table = pa.table(own)
    for source in (table, mf.load(table).events(), mf.convert(table, tmp_path)):
        assert failing_and_stuck(mf.load(source)) == ({"a"}, {"a"})
