"""Where coding agents keep their sessions on this machine."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Iterator
from pathlib import Path

_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_SERVERS = (".vscode-server", ".vscode-server-insiders", ".cursor-server")
_EXTENSIONS = {
    "Cline": "saoudrizwan.claude-dev",
    "Roo Code": "rooveterinaryinc.roo-cline",
    "Kilo Code": "kilocode.kilo-code",
}


def history_places() -> dict[str, Path]:
    """The folders in which agents would keep their histories, and the databases that are there."""
    places: dict[str, Path] = {}
    for agent, place in _places().items():
        places |= {f"{agent} {at}" if at else agent: it for at, it in enumerate(_matches(place))}
    return places


def local_histories() -> dict[str, Path]:
    """Those that have any file in them, by the agent's name. Several may be given as a pattern."""
    found = {}
    for agent, place in _places().items():
        matches = _matches(place)
        if any(map(_has_files, matches)):
            found[agent] = matches[0] if len(matches) == 1 else place
    return found


def _has_files(place: Path) -> bool:
    return os.path.isfile(place) or any(files for *_, files in os.walk(place))  # noqa: PTH113


def _matches(place: Path) -> list[Path]:
    if "*" not in str(place) or os.path.lexists(place):
        return [place]
    return [Path(match) for match in sorted(glob.glob(str(place)))]  # noqa: PTH207 (absolute)


def _home(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path raises where there is no home)


def _folder(variable: str, default: str | Path) -> Path:
    return _home(os.environ.get(variable) or default)


def _below(folder: Path, pattern: str) -> Path:
    """Only the sessions are matched: credentials and settings lie around them."""
    return Path(glob.escape(str(folder)), pattern)


def _places() -> dict[str, Path]:
    codex = _folder("CODEX_HOME", "~/.codex")
    pi = _folder("PI_CODING_AGENT_DIR", "~/.pi/agent")
    # These variables stand in for the home folder, not for the agent's own.
    gemini = _folder("GEMINI_CLI_HOME", "~") / ".gemini"
    factory = _folder("FACTORY_HOME_OVERRIDE", "~") / ".factory"
    openclaw = _folder("OPENCLAW_STATE_DIR", _folder("OPENCLAW_HOME", "~") / ".openclaw")
    qwen = _folder("QWEN_RUNTIME_DIR", _folder("QWEN_HOME", "~/.qwen"))
    cursor = _folder("CURSOR_DATA_DIR", "~/.cursor")
    copilot = _folder("COPILOT_HOME", "~/.copilot")
    cline = _folder("CLINE_DATA_DIR", _folder("CLINE_DIR", "~/.cline") / "data")
    return {
        "Claude Code": _folder("CLAUDE_CONFIG_DIR", "~/.claude") / "projects",
        "Codex": codex / "sessions",
        "Codex (archived)": codex / "archived_sessions",
        "Gemini CLI": gemini / "tmp",
        "pi": _folder("PI_CODING_AGENT_SESSION_DIR", pi / "sessions"),
        "OpenClaw": _below(openclaw, "agents/*/sessions"),
        **_databases("opencode"),
        **_databases("Kilo"),
        "Cursor": _below(cursor, "projects/*/agent-transcripts"),
        "Copilot CLI": _below(copilot, "session-state/*/events.jsonl"),
        "Copilot CLI (older sessions)": _below(copilot, "session-state/*.jsonl"),
        "Cline": cline / "tasks",
        "Cline (sessions)": _folder("CLINE_SESSION_DATA_DIR", cline / "sessions"),
        "Droid": factory / "sessions",
        "Kimi Code": _folder("KIMI_CODE_HOME", "~/.kimi-code") / "sessions",
        "Kimi CLI": _folder("KIMI_SHARE_DIR", "~/.kimi") / "sessions",
        "Qwen Code": _below(qwen, "projects/*/chats"),
        "Qwen Code (sub-agents)": _below(qwen, "projects/*/subagents"),
        **dict(_in_editors()),
    }


def _databases(agent: str) -> dict[str, Path]:
    """opencode and its fork follow the XDG convention on every system."""
    name = agent.lower()
    data = _folder("XDG_DATA_HOME", "~/.local/share") / name
    chosen = os.environ.get(f"{name.upper()}_DB")
    database = data / chosen if chosen else _below(data, f"{name}*.db")
    return {agent: database, f"{agent} (older sessions)": data / "storage"}


def _in_editors() -> Iterator[tuple[str, Path]]:
    default = {
        "darwin": _home("~/Library/Application Support"),
        "win32": _folder("APPDATA", "~/AppData/Roaming"),
    }.get(sys.platform) or _folder("XDG_CONFIG_HOME", "~/.config")
    users = {editor: _folder("VSCODE_APPDATA", default) / editor / "User" for editor in _EDITORS}
    users |= {server: _home(f"~/{server}/data/User") for server in _SERVERS}
    if os.environ.get("VSCODE_PORTABLE"):
        users["portable"] = _folder("VSCODE_PORTABLE", "") / "user-data" / "User"
    for editor, user in users.items():
        chat, workspaces = f"VS Code chat ({editor}", "workspaceStorage/*"
        yield f"{chat})", _below(user, f"{workspaces}/chatSessions")
        yield f"{chat}, no folder)", user / "globalStorage" / "emptyWindowChatSessions"
        yield f"{chat}, transcripts)", _below(user, f"{workspaces}/GitHub.copilot-chat/transcripts")
        for agent, extension in _EXTENSIONS.items():
            yield f"{agent} ({editor})", user / "globalStorage" / extension / "tasks"
