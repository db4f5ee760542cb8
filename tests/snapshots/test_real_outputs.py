"""Digests of the outputs on real runs, which are not in the repository."""

import shutil
from pathlib import Path

import pytest
from snapshot_support import as_json, digest, outline, portable, transcript

FORMATS = (
    *("anthropic_messages", "claude_code_session", "claude_code_stream", "codex_rollout"),
    *("gemini_cli", "harbor_atif", "inspect", "mini_swe_agent_v1", "mini_swe_agent_v2"),
    *("openai_chat", "openhands", "otel_other", "otlp", "swe_agent"),
)
COMMANDS = [
    "analyze archives/prompt_ab",
    "analyze archives/swebench_multilingual_codex",
    "analyze archives/tau_airline --taxonomy tools",
    "analyze archives/terminal_bench",
    "compare archives/prompt_ab",
    "compare archives/swebench_verified --fail-if steps>+10%",
    *(f"analyze formats/{name}" for name in FORMATS),
]


@pytest.mark.parametrize("command", COMMANDS)
def test_real_runs(command, real_data, snapshot):
    # A copy, since outputs name their sources and a link would be resolved.
    source = command.split()[1]
    shutil.copytree(real_data / source, source, copy_function=shutil.copyfile)
    outputs = {
        "terminal": transcript(f"{command} --html page.html --markdown comment.md"),
        "json": transcript(f"{command} --json", as_json),
        "markdown": portable(Path("comment.md").read_text("utf-8")),
        "html": outline(Path("page.html").read_text("utf-8")),
    }
    assert ", ".join(f"{name} {digest(text)}" for name, text in outputs.items()) == snapshot
