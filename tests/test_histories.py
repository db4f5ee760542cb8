"""With no path, the agents' histories are found, and nothing that lies around them is read."""

import json
import os
import subprocess
import sys

import pytest

from coding_agents import MORE, STORIES, database, opencode_session, read, save, storage
from markov_fast.archive import histories

CHAT, CLINE = MORE / "vscode_chat" / "session.json", STORIES / "cline.json"
TASK = "api_conversation_history.json"
SESSIONS = {
    "pi": (".pi/agent/sessions/--shop--/a.jsonl", STORIES / "pi.jsonl"),
    "OpenClaw": (".openclaw/agents/main/sessions/a.jsonl", STORIES / "pi.jsonl"),
    "Cursor": (".cursor/projects/shop/agent-transcripts/a.txt", MORE / "cursor" / "older.txt"),
    "Copilot CLI": (".copilot/session-state/a/events.jsonl", STORIES / "copilot_cli.jsonl"),
    "Cline": (f".cline/data/tasks/1/{TASK}", CLINE),
    "Droid": (".factory/sessions/-shop/a.jsonl", MORE / "droid" / "session.jsonl"),
    "Kimi Code": (".kimi-code/sessions/shop/a/agents/main/wire.jsonl", STORIES / "kimi.jsonl"),
    "Kimi CLI": (".kimi/sessions/f00/a/wire.jsonl", MORE / "kimi" / "python.jsonl"),
    "Qwen Code": (".qwen/projects/-shop/chats/a.jsonl", STORIES / "qwen_code.jsonl"),
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "me [at] home"
    monkeypatch.setattr(os, "environ", {"HOME": str(home), "USERPROFILE": str(home)})
    return home


def test_analyze_reads_every_agents_history(home):
    for at, (place, story) in enumerate(SESSIONS.values()):
        told = story.read_text().replace("2026-01-01", f"2026-01-0{at + 1}")
        save(home / place, told.replace('"id":"pi"', f'"id":"pi{at}"'))
    save(home / ".cursor/projects/other/agent-transcripts/b.txt", SESSIONS["Cursor"][1].read_text())
    data = home / ".local" / "share"
    database(data / "opencode" / "opencode.db", opencode_session("a"))
    database(data / "opencode" / "opencode-beta.db", opencode_session("b", later=1))
    database(data / "kilo" / "kilo.db", opencode_session("c", later=2))
    storage(data / "opencode" / "storage", opencode_session("a"))
    for secret in (data / "opencode/auth.json", home / ".openclaw/agents/main/agent/auth.json"):
        save(secret, {"key": "secret"})

    command = [sys.executable, "-m", "markov_fast", "analyze", "--json", "--strict"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, capture_output=True, check=True, text=True, env=environment)
    assert json.loads(done.stdout)["input"]["runs"] == len(SESSIONS) + 4
    assert "auth.json" not in done.stdout
    assert all(f"history of {agent} in" in done.stderr for agent in (*SESSIONS, "opencode", "Kilo"))


@pytest.mark.parametrize(
    ("platform", "settings"),
    [("linux", ".config"), ("darwin", "Library/Application Support"), ("win32", "AppData/Roaming")],
)
def test_editors_keep_theirs_by_the_systems_custom(home, monkeypatch, platform, settings):
    user = home / settings / "Code" / "User"
    save(user / "workspaceStorage/f00/chatSessions/a.json", CHAT.read_text())
    save(user / "workspaceStorage/f00/state.json", {})
    save(user / f"globalStorage/kilocode.kilo-code/tasks/1/{TASK}", CLINE.read_text())
    with monkeypatch.context() as system:
        system.setattr(sys, "platform", platform)
        found = histories.local_histories()
    assert list(found) == ["VS Code chat (Code)", "Kilo Code (Code)"]
    assert {run["agent"] for run in read(list(found.values()))[2]} == {"vscode-chat", "kilo-code"}


@pytest.mark.parametrize(
    ("variable", "below", "agent"),
    [
        ("PI_CODING_AGENT_DIR", "sessions/a", "pi"),
        ("PI_CODING_AGENT_SESSION_DIR", "a", "pi"),
        ("OPENCLAW_STATE_DIR", "agents/main/sessions/a", "OpenClaw"),
        ("XDG_DATA_HOME", "opencode/opencode.db", "opencode"),
        ("OPENCODE_DB", "", "opencode"),
        ("CURSOR_DATA_DIR", "projects/p/agent-transcripts/a", "Cursor"),
        ("COPILOT_HOME", "session-state/a/events.jsonl", "Copilot CLI"),
        ("CLINE_DIR", "data/tasks/a", "Cline"),
        ("CLINE_DIR", "data/sessions/a/a", "Cline (sessions)"),
        ("CLINE_SESSION_DATA_DIR", "a/a", "Cline (sessions)"),
        ("FACTORY_HOME_OVERRIDE", ".factory/sessions/a", "Droid"),
        ("KIMI_CODE_HOME", "sessions/a", "Kimi Code"),
        ("KIMI_SHARE_DIR", "sessions/a", "Kimi CLI"),
        ("QWEN_RUNTIME_DIR", "projects/p/chats/a", "Qwen Code"),
        ("VSCODE_APPDATA", "Code/User/workspaceStorage/w/chatSessions/a", "VS Code chat (Code)"),
    ],
)
def test_their_variables_move_them(home, variable, below, agent):
    save(home / "elsewhere" / below, "{}")
    assert histories.local_histories() == {}
    os.environ[variable] = str(home / "elsewhere")
    assert list(histories.local_histories()) == [agent]
