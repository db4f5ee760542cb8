"""URLs as users type them. They may hold credentials, so only `Url.shown` may be printed."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from markov_fast._sanitize import MASK
from markov_fast.errors import InputError

# One letter would be a drive on Windows.
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# Any other question mark is part of a pattern.
_OPTIONS = re.compile(r"\?(?=[\w.-]+=)")
# Keys are pasted as they are, slashes and all.
_LOGIN = re.compile(r"[^/:]*:[^@]*@(?:[^/]*@)?")
_ENDPOINT_LOGIN = re.compile(r"(?:(?<=://)|^(?!\w+://)).*@")
_PORT = re.compile(r"[^/:]*:\d+(?:/|$)")
_WITHOUT_PORTS = ("s3", "gs", "gcs")
_PUBLIC_OPTIONS = ("endpoint_override", "region", "scheme")


def is_url(text: str) -> bool:
    return _SCHEME.match(text) is not None


def require_local(path: object, what: str) -> None:
    """A URL taken for a path would put its credentials into a message, or a folder's name."""
    if isinstance(path, str) and is_url(path):
        raise InputError(f"{Url.of(path).shown}: {what} must be on this machine. Give a path.")


@dataclass(frozen=True)
class Url:
    scheme: str
    host: str
    path: str
    """As typed, without the slash before it."""
    login: str = field(repr=False)
    options: str = field(repr=False)

    @classmethod
    def of(cls, text: str) -> Url:
        scheme, _, rest = text.partition("://")
        scheme, login = scheme.lower(), ""
        rest, *options = _OPTIONS.split(rest, maxsplit=1)
        has_port = scheme not in _WITHOUT_PORTS and _PORT.match(rest)
        if not has_port and (found := _LOGIN.match(rest)):
            login, rest = found[0][:-1], rest[found.end() :]
        host, _, path = rest.partition("/")
        if ":" in host and scheme != "file" and (scheme in _WITHOUT_PORTS or not _PORT.match(host)):
            raise InputError(
                f"a URL that begins {scheme}:// has a colon in the name of its bucket. Write it as "
                f"{scheme}://KEY:SECRET@BUCKET/PATH?endpoint_override=HOST:PORT, or with less."
            )
        return cls(scheme, host, path, login, "".join(options))

    @property
    def base(self) -> str:
        return f"{self.scheme}://{self.host}"

    @property
    def shown(self) -> str:
        return f"{self.base}/{self.path}" if self.path else self.base

    @property
    def endpoint(self) -> str | None:
        return dict(self._pairs()).get("endpoint_override")

    @property
    def public_options(self) -> str:
        """Those that say where the store is, less any login in its address."""
        public = (pair for pair in self._pairs() if pair[0] in _PUBLIC_OPTIONS)
        return "&".join(f"{name}={_ENDPOINT_LOGIN.sub('', unquote(it))}" for name, it in public)

    def in_full(self, path: str) -> str:
        """With another path, and the credentials, as a strict parser wants it."""
        login = ":".join(quote(unquote(part), safe="") for part in self.login.split(":", 1))
        options = f"?{self.options}" * bool(self.options)
        return f"{self.scheme}://{login}{'@' * bool(login)}{self.host}/{path}{options}"

    def scrubbed(self, message: str) -> str:
        """A message from elsewhere, without anything secret that it quotes of this URL."""
        given = self.login.split(":", 1)
        given += [value for name, value in self._pairs() if name not in _PUBLIC_OPTIONS]
        secrets = {form for it in given for form in (it, unquote(it), quote(unquote(it), safe=""))}
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            message = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", MASK, message)
        return message

    def _pairs(self) -> list[tuple[str, str]]:
        return [pair.partition("=")[::2] for pair in self.options.split("&")]
