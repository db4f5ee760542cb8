"""`~/.markov/config.json`: the model, provider keys and theme.

It is written atomically, with mode 0600 in a 0700 folder. Unknown fields are kept, and a file
without a version is version 1. An older `auth.json` is renamed to it. A damaged file is reported
and left alone.
"""

import json
import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from markov_fast import _core
from markov_fast._files import replacing
from markov_fast.agent.providers import DEFAULT_MODEL, mask, secrets
from markov_fast.agent.runtime import explain, merge
from markov_fast.errors import InputError

VERSION = 1

_Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
_Key = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class _Saved(BaseModel, strict=True):
    version: int = Field(default=1, ge=1)
    model: str | None = None
    keys: dict[_Variable, _Key] | None = None
    theme: str | None = None


def private_folder(*below: str) -> Path:
    """`~/.markov` or a folder in it, made if need be, that only its owner can enter."""
    folder = Path.home() / ".markov"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    folder = folder.joinpath(*below)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


class UserSettings:
    """The saved settings. Reading them puts their keys into the environment."""

    def __init__(self) -> None:
        self.path = private_folder() / "config.json"
        older = self.path.with_name("auth.json")
        if older.is_file() and not os.path.lexists(self.path):
            older.chmod(0o600)
            older.rename(self.path)
        self._exported: set[str] = set()
        self._adopt(self._read())

    @property
    def model(self) -> str:
        return self._saved.model or DEFAULT_MODEL

    @property
    def theme(self) -> str | None:
        return self._saved.theme

    @property
    def keys(self) -> dict[str, str]:
        return {name: key for name, key in (self._saved.keys or {}).items() if key}

    def secrets(self) -> list[str]:
        """Every key known, even a saved one that the environment overrides."""
        return [*secrets(), *self.keys.values(), *(os.environ.get(name, "") for name in self.keys)]

    def describe_key(self, variable: str) -> str:
        if not (key := os.environ.get(variable)):
            return "not set"
        return f"{mask(key)} ({self.path.name if variable in self._exported else 'env'})"

    def save(self, patch: dict[str, Any]) -> None:
        """Merge `patch` into the file as it is now. None deletes."""
        content = merge(self._read(), {"version": VERSION, **patch})
        content = {"model": DEFAULT_MODEL, "keys": {}} | content
        private_folder()
        with replacing(self.path) as file:
            os.fchmod(file.fileno(), 0o600)
            file.write(json.dumps(content, indent=2).encode() + b"\n")
        self._adopt(content)

    def _adopt(self, content: dict[str, Any]) -> None:
        self._saved = _Saved.model_validate(content)
        for name in self._exported:
            os.environ.pop(name, None)
        self._exported = {name for name in self.keys if not os.environ.get(name)}
        os.environ.update({name: self.keys[name] for name in self._exported})

    def _read(self) -> dict[str, Any]:
        try:
            content: dict[str, Any] = json.loads(_core.decode(self.path.read_bytes()))
            if not isinstance(content, dict):
                raise ValueError("it must hold a JSON object")
            version = content.get("version")
            if not (isinstance(version, int) and version > VERSION):
                _Saved.model_validate(content)
                return content
        except FileNotFoundError:
            return {}
        except ValidationError as error:
            # A key written where its name belongs would be quoted as the place of the fault.
            in_keys = any(fault["loc"][0] == "keys" for fault in error.errors())
            cause = '"keys" must map variable names to text' if in_keys else explain(error)
        except (ValueError, RecursionError) as error:
            cause = str(error)
        else:
            raise InputError(f"{self.path} is version {version}: upgrade markov_fast to read it")
        raise InputError(f"{self.path} is damaged ({cause}). Fix or remove it; it is untouched.")
