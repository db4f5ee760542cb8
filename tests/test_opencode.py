"""opencode's exports, folders and database."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

import markov_fast as mf
import s3_server
from coding_agents import MORE, START, database, opencode_session, read, records, save, storage

A, B = opencode_session("a"), opencode_session("b", later=60_000)


def story(source):
    events, turns, runs = read(source)
    places = {"source_file", "source_position"}
    return [{k: v for k, v in it.items() if k not in places} for it in (events, turns, *runs)]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def change(path, sql, *rows):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executemany(sql, rows) if rows else connection.executescript(sql)


def test_every_way_to_keep_a_session_gives_the_same_run_and_all_of_them_one(tmp_path):
    expected = story(save(tmp_path / "export" / "a.json", A))
    database(tmp_path / "data" / "odd #?%20 name" / "opencode.db", A)
    storage(tmp_path / "older" / "storage", A)
    save(tmp_path / "older" / "storage" / "session_diff" / "ses_a.json", [])
    storage(tmp_path / "oldest" / "storage", A, "info", f"part/{A['info']['id']}")
    for way in ("data", "older", "oldest", ""):
        assert story(tmp_path / way) == expected, way
    assert expected[0]["duration_ms"] == [500, 500]
    assert (expected[2]["cost_usd"], expected[2]["project"]) == (0.25, "/shop")


def test_a_sub_agent_adds_its_calls_and_its_bill_and_a_fork_only_what_is_new(tmp_path):
    child = opencode_session("child", later=10, parentID=A["info"]["id"])
    fork = opencode_session("fork", time={"created": START + 9000})
    fork["messages"] += B["messages"][:2]
    events, _, runs = read(database(tmp_path / "kilo.db", fork, child, A))
    assert events["agent_id"] == [None, None, *[child["info"]["id"]] * 2, None]
    bills = [(run["agent"], run["cost_usd"], run["input_tokens"]) for run in runs]
    assert bills == [("kilo", 0.5, 200), ("kilo", 0.125, 50)]


def test_a_bare_list_of_messages_is_a_run_for_each_session(tmp_path):
    listed = [
        {**message, "info": {**message["info"], "sessionID": session["info"]["id"]}}
        for session in (A, B)
        for message in session["messages"]
    ]
    events, _, runs = read(save(tmp_path / "messages.json", listed))
    assert [run["run_id"] for run in runs] == [A["info"]["id"], B["info"]["id"]]
    assert events["outcome"] == ["ok", "failed"] * 2


def test_flat_messages_count_unless_they_mirror_the_others(tmp_path):
    path = database(tmp_path / "opencode.db", A)
    rows = [
        (f"{session}{at}", session, it["type"], at, it["time"]["created"], json.dumps(it))
        for session in (A["info"]["id"], "ses_flat")
        for at, it in enumerate(records(MORE / "opencode" / "flat.json")["messages"])
    ]
    change(path, "INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)", *rows)
    change(path, "UPDATE session_message SET data = replace(data, 'a.py', 'b.py')")
    change(path, "UPDATE session_message SET data = replace(data, '-q', '-x')")
    events, _, _ = read(path)
    assert events["tool_input"] == ["a.py", "pytest -q", "b.py", "pytest -x"]


def test_a_sub_agent_of_version_2_is_known_from_the_call_that_started_it(tmp_path):
    path = database(tmp_path / "opencode.db")
    told = (MORE / "opencode" / "flat.json").read_text()
    parent = told.replace('"read",', '"subagent",').replace(":{}", ':{"sessionID":"ses_child"}')
    child = told.replace("17672256", "17672257")
    rows = [
        (f"{session}{at}", session, it["type"], at, it["time"]["created"], json.dumps(it))
        for session, story in (("ses_parent", parent), ("ses_child", child))
        for at, it in enumerate(json.loads(story)["messages"])
    ]
    change(path, "INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)", *rows)
    events, _, [run] = read(path)
    assert events["agent_id"] == [None, None, "ses_child", "ses_child"]
    assert (run["run_id"], run["input_tokens"]) == ("ses_parent", 200)


@pytest.mark.parametrize(
    ("state", "outcome"),
    [
        ({"status": "error", "error": "The user rejected permission", "metadata": {}}, "refused"),
        ({"status": "error", "error": "Tool execution aborted", "metadata": {}}, "cancelled"),
        ({"output": "...\n\n(Command timed out after 9 ms)", "metadata": {}}, "timeout"),
        ({"output": "(Command timed out after 9 ms)"}, "failed"),
        ({"status": "running"}, "unanswered"),
    ],
)
def test_outcomes(tmp_path, state, outcome):
    session = opencode_session("a")
    session["messages"][2]["parts"][0]["state"] |= state
    assert read(save(tmp_path / "a.json", session))[0]["outcome"] == ["ok", outcome]


def test_compactions_interruptions_and_what_is_not_the_users_or_the_models(tmp_path):
    def message(at, role, *parts, **info):
        return {"info": {"role": role, "time": {"created": START + at}, **info}, "parts": parts}

    session = opencode_session("a")
    command = {
        "type": "text",
        "synthetic": True,
        "text": "The following tool was executed by the user",
    }
    session["messages"] += [
        message(3000, "assistant", error={"name": "MessageAbortedError"}),
        message(4000, "user", command),
        message(5000, "assistant", *session["messages"][2]["parts"]),
        message(6000, "user", {"type": "compaction"}),
        message(7000, "assistant", {"type": "text", "text": "So far"}, summary=True),
        message(8000, "assistant", {"type": "text", "text": "Done"}),
    ]
    events, turns, [run] = read(save(tmp_path / "a.json", session))
    assert (len(events["state"]), run["interruptions"], run["compactions"]) == (2, 1, 1)
    assert turns["kind"] == ["reply", "reply", "compaction", "reply"]
    assert turns["prompt"] == [0] * 4


WRITER = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
for line in sys.stdin:
    connection.execute(line)
    print(flush=True)
"""


@contextmanager
def agent_at_work(path):
    """In a process of its own, as locks are a process's."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-S", "-c", WRITER, path], **pipes) as process:

        def execute(sql):
            print(sql, file=process.stdin, flush=True)
            assert process.stdout.readline()

        yield execute


def test_the_log_is_read_while_the_agent_writes_and_no_file_changes(tmp_path):
    path = database(tmp_path / "live" / "opencode.db", A)
    closed = files(path.parent)
    assert read(path)[0]["tool_input"] == ["a.py", "pytest -q"]
    assert files(path.parent) == closed

    with agent_at_work(path) as execute:
        execute("UPDATE part SET data = replace(data, 'a.py', 'committed.py')")
        execute("BEGIN IMMEDIATE")
        execute("UPDATE part SET data = replace(data, 'pytest', 'uncommitted')")
        for copy in ("killed", "without index"):
            shutil.copytree(path.parent, tmp_path / copy)
        (tmp_path / "without index" / "opencode.db-shm").unlink()
        for folder in (tmp_path / name for name in ("live", "killed", "without index")):
            before = files(folder)
            assert b"committed.py" not in before["opencode.db"]
            for mode in (0o555, 0o755):
                folder.chmod(mode)
                assert read(folder)[0]["tool_input"] == ["committed.py", "pytest -q"], folder
            assert files(folder) == before
        execute("COMMIT")
        assert read(path)[0]["tool_input"][1] == "uncommitted -q"


def test_no_other_table_is_touched(tmp_path):
    path = database(tmp_path / "opencode.db", A)
    with closing(sqlite3.connect(path)) as connection:
        [(size,)] = connection.execute("PRAGMA page_size")
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'account'")
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    with pytest.raises(sqlite3.DatabaseError):
        change(path, "SELECT * FROM account")
    change(path, "DROP TABLE session; CREATE VIEW session AS SELECT token AS id FROM account")
    assert read(path)[0]["state"] == ["READ", "TEST"]


def test_a_damaged_row_costs_that_row(tmp_path):
    path = database(tmp_path / "opencode.db", A)
    change(path, "UPDATE part SET data = '{\"type\": ' WHERE id = 'prt_a10'")
    with pytest.raises(mf.InputError, match=r"opencode\.db.*part prt_a10.*not a JSON object"):
        read(path)
    with pytest.warns(mf.MarkovWarning):
        assert mf.load(path).events()["state"].to_pylist() == ["TEST"]


def test_a_damaged_or_foreign_database_says_so(tmp_path):
    path = database(tmp_path / "cut" / "opencode.db", A)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(mf.InputError, match="a SQLite database that cannot be read"):
        mf.load(path)

    other = save(tmp_path / "mixed" / "a.json", A).with_name("other.db")
    change(other, "CREATE TABLE message (text)")
    with pytest.raises(mf.InputError, match="a SQLite database, but not of opencode"):
        mf.load(other)
    assert list(mf.load(other.parent, strict=True)._reading.unknown) == [str(other)]


def test_an_object_store_serves_the_folders_but_no_database(tmp_path):
    storage(tmp_path / "storage", A)
    database(tmp_path / "opencode.db", B)
    with s3_server.running() as s3:
        bucket = s3.bucket(tmp_path)
        assert story(s3.url(f"{bucket}/storage")) == story(tmp_path / "storage")
        with pytest.raises(mf.InputError, match=r"only from a disk\. Download it"):
            mf.load(s3.url(f"{bucket}/opencode.db"))


def test_sessions_of_the_agents_sdk(tmp_path):
    items = [
        {"role": "user", "content": "Fix it"},
        {"type": "function_call", "call_id": "c", "name": "bash", "arguments": '{"cmd": "ls"}'},
        {"type": "function_call_output", "call_id": "c", "output": "a.py"},
    ]
    path = tmp_path / "sessions.db"
    change(path, "CREATE TABLE agent_messages (id INTEGER PRIMARY KEY, session_id, message_data)")
    rows = [(session, json.dumps(item)) for item in items for session in "xy"]
    change(path, "INSERT INTO agent_messages VALUES (NULL, ?, ?)", *rows)
    events, _, _ = read(path)
    assert (events["run_id"], events["tool_input"]) == (["x", "y"], ["ls", "ls"])
