"""The settings that make an agent call the hook."""

import shlex
import sys
import sysconfig
from shutil import which
from typing import Any, NamedTuple

_SECONDS = 10


class _Hooks(NamedTuple):
    file: str
    prompt: str
    calls: tuple[str, ...]
    timeout: int


AGENTS = {
    "claude": _Hooks(
        "~/.claude/settings.json",
        "UserPromptSubmit",
        ("PostToolUse", "PostToolUseFailure"),
        _SECONDS,
    ),
    "codex": _Hooks("~/.codex/hooks.json", "UserPromptSubmit", ("PostToolUse",), _SECONDS),
    "gemini": _Hooks("~/.gemini/settings.json", "BeforeAgent", ("AfterTool",), _SECONDS * 1000),
}


def settings(agent: str) -> dict[str, Any]:
    """No matcher, which means every tool: a loop is made of edits and reads too."""
    hooks = AGENTS[agent]
    handlers = [{"hooks": [{"type": "command", "command": _command(), "timeout": hooks.timeout}]}]
    return {"hooks": dict.fromkeys((*hooks.calls, hooks.prompt), handlers)}


def _command() -> str:
    """By its whole path, since an agent seldom runs inside this virtual environment."""
    script = which("markov-fast", path=sysconfig.get_path("scripts")) or which("markov-fast")
    program, *rest = [script] if script else [sys.executable, "-m", "markov_fast"]
    if sys.platform == "win32":
        program = program.replace("\\", "/")
    return shlex.join([program, *rest, "guard"])
