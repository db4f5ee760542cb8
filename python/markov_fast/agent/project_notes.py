"""What a project tells agents in `AGENTS.md`."""

import os
from pathlib import Path

from markov_fast._files import decoded
from markov_fast.agent.repository import Repository
from markov_fast.agent.runtime import clip
from markov_fast.errors import InputError

NOTES_CHARS = 8_000


def notes_files(folder: Path) -> list[Path]:
    """From the top of the repository down to `folder`."""
    top = repository.top if (repository := Repository.around(folder)) else folder
    levels = [level for level in (folder, *folder.parents) if level.is_relative_to(top)]
    files = [level / "AGENTS.md" for level in reversed(levels)]
    # A link out of a cloned project would send one of the user's own files to the provider.
    return [
        file for file in files if os.access(file, os.R_OK) and file.is_file() and _is_in(file, top)
    ]


def _is_in(file: Path, top: Path) -> bool:
    return file.resolve().is_relative_to(top)


def project_notes(folder: Path) -> str:
    """For the prompt. Short files are given whole, and long ones share the room that is left."""
    texts = {os.path.relpath(file, folder): read_notes(file) for file in notes_files(folder)}
    room = NOTES_CHARS
    for done, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        texts[name] = clip(texts[name], room // (len(texts) - done))
        room -= len(texts[name])
    return "\n\n".join(
        f"The project's instructions, from {name}:\n{text}" for name, text in texts.items() if text
    )


def describe_notes(folder: Path) -> str:
    """For the user; empty if there are none."""
    files = notes_files(folder)
    names = ", ".join(os.path.relpath(file, folder) for file in files)
    if (size := sum(len(read_notes(file)) for file in files)) > NOTES_CHARS:
        return f"Following {names}: {NOTES_CHARS:,} of {size:,} characters, without the middle."
    return f"Following {names}." if files else ""


def read_notes(file: Path) -> str:
    try:
        return decoded(file.read_bytes()).strip()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}") from None
