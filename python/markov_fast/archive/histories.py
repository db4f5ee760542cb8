"""Where coding agents keep their sessions on this machine."""

from __future__ import annotations

import os
from pathlib import Path


def history_places() -> dict[str, Path]:
    """The folder in which each agent would keep its history, whether or not it is there."""

    def folder(variable: str, default: str) -> Path:
        return Path(os.path.expanduser(os.environ.get(variable) or default))  # noqa: PTH111

    codex = folder("CODEX_HOME", "~/.codex")
    return {
        "Claude Code": folder("CLAUDE_CONFIG_DIR", "~/.claude") / "projects",
        "Codex": codex / "sessions",
        "Codex (archived)": codex / "archived_sessions",
        # This variable stands in for the home folder, not for `.gemini`.
        "Gemini CLI": folder("GEMINI_CLI_HOME", "~") / ".gemini" / "tmp",
    }


def local_histories() -> dict[str, Path]:
    """Those of the folders that have any file in them, by the agent's name."""
    places = history_places().items()
    return {name: path for name, path in places if any(files for *_, files in os.walk(path))}
