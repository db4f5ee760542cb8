"""The simulated sessions of coding agents, to read and to vary."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import markov_fast as mf

STORIES = Path(__file__).parent / "formats"
MORE = Path(__file__).parent / "formats_more"
START = 1_767_225_600_000
SCHEMA = """
CREATE TABLE session (
    id text PRIMARY KEY, parent_id text, directory text, version text, time_created integer);
CREATE TABLE message (id text PRIMARY KEY, session_id text, time_created integer, data text);
CREATE TABLE part (id text PRIMARY KEY, message_id text, session_id text, data text);
CREATE TABLE session_message (
    id text PRIMARY KEY, session_id text, type text, seq integer, time_created integer, data text);
CREATE TABLE account (token text);
"""


def records(path):
    text = path.read_text()
    is_whole = path.suffix == ".json"
    return json.loads(text) if is_whole else [json.loads(line) for line in text.splitlines()]


def save(path, content):
    """Text as it is, a list for `.jsonl` a line each, and anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".jsonl" and isinstance(content, list):
        content = "".join(json.dumps(record) + "\n" for record in content)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def read(source):
    """The events and the turns by column, and the runs by row. Nothing may be left unread."""
    archive = mf.load(source, strict=True)
    assert not archive._reading.unknown
    return archive.events().to_pydict(), archive.turns().to_pydict(), archive.runs().to_pylist()


def opencode_session(name, later=0, **info):
    """The story under other ids, and `later` milliseconds on."""
    session = records(STORIES / "opencode.json")
    session["info"] |= {"id": f"ses_{name:_>16}", "time": {"created": START + later}, **info}
    for at, message in enumerate(session["messages"]):
        message["info"] |= {"id": f"msg_{name}{at}", "cost": 0.125}
        message["info"]["time"]["created"] += later
        for place, part in enumerate(message["parts"]):
            part["id"] = f"prt_{name}{at}{place}"
    return session


def insert(connection, session):
    info = session["info"]
    row = info["id"], info.get("parentID"), "/shop", "1.14.0", info["time"]["created"]
    connection.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?)", row)
    for message in reversed(session["messages"]):
        about = message["info"]
        row = about["id"], info["id"], about["time"]["created"], json.dumps(about)
        connection.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
        for part in message["parts"]:
            row = part["id"], about["id"], info["id"], json.dumps(part)
            connection.execute("INSERT INTO part VALUES (?, ?, ?, ?)", row)


def database(path, *sessions):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;" + SCHEMA)
        for session in sessions:
            insert(connection, session)
    return path


def storage(folder, session, project="project", parts="part"):
    name = session["info"]["id"]
    save(folder / "session" / project / f"{name}.json", session["info"])
    home = folder / "session" if project == "info" else folder
    for message in session["messages"]:
        about = message["info"]
        save(home / "message" / name / f"{about['id']}.json", about)
        for part in message["parts"]:
            save(home / parts / about["id"] / f"{part['id']}.json", part)
