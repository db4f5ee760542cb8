"""Model ids, and the keys that their providers need."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from markov_fast.errors import InputError

DEFAULT_MODEL = "mistral:mistral-large-4"

KEY_VARIABLES = {
    "mistral": "MISTRAL_API_KEY",
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "google": "GOOGLE_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
    "local": "LOCAL_API_KEY",
}

_OTHER_SECRETS = ("ANTHROPIC_AUTH_TOKEN", "OPENAI_ADMIN_KEY")
# Shorter values are placeholders, and masking them would garble ordinary output.
_SHORTEST_SECRET = 12


@dataclass(frozen=True)
class ModelId:
    provider: str
    name: str
    base_url: str | None = None

    @classmethod
    def parse(cls, text: str) -> "ModelId":
        """Read `provider:model-id`, or `provider:model-id@URL` for another server."""
        parts = re.fullmatch(r"([\w-]+):([^\s@]+)(?:@(\S+))?", text.strip())
        if not parts:
            raise InputError(f"a model is written provider:model-id, such as {DEFAULT_MODEL}")
        provider, name, url = parts.groups()
        if provider not in KEY_VARIABLES:
            raise InputError(f"unknown provider {provider!r}; use {', '.join(KEY_VARIABLES)}")
        if provider == "local" and not url:
            raise InputError(f"a local model needs its URL: local:{name}@http://localhost:8080/v1")
        return cls(provider, name, url and _checked_url(url))

    def __str__(self) -> str:
        return f"{self.label}@{self.base_url}" if self.base_url else self.label

    @property
    def label(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def key_variable(self) -> str:
        return KEY_VARIABLES[self.provider]

    def key(self) -> str | None:
        older = os.environ.get("GEMINI_API_KEY", "") if self.provider == "google" else ""
        return (os.environ.get(self.key_variable) or older).strip() or None

    def missing_key(self) -> str | None:
        """How to set the key, if one is needed and there is none."""
        if self.key() or self.base_url:
            return None
        return (
            f"No key for {self.label}. Set {self.key_variable}, or press ctrl+s in `markov` to "
            "save a key or pick another model."
        )


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError("a server's URL is written like http://localhost:8080/v1")
    if "@" in parts.netloc or parts.query:
        raise InputError("a server's URL is shown and saved, so it may hold no password or query")
    return url


def is_secret(variable: str) -> bool:
    return variable.endswith("_API_KEY") or variable in _OTHER_SECRETS


def mask(key: str) -> str:
    """Enough to tell keys apart, and nothing of a short one."""
    return f"{key[:3]}…{key[-4:]}" if len(key) >= _SHORTEST_SECRET else "…"


def secrets() -> list[str]:
    return [value for name, value in os.environ.items() if is_secret(name)]


def redact(text: str, keys: list[str]) -> str:
    for key in sorted(map(str.strip, keys), key=len, reverse=True):
        if len(key) >= _SHORTEST_SECRET:
            text = text.replace(key, mask(key))
    return text
