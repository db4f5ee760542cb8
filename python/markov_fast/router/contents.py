"""What a router holds, read and described without opening its encoder.

A router's file is version 2 if it has an encoder, and otherwise version 1. Its counts carry a
checksum, and its settings do not.
"""

import os
from typing import Any

from markov_fast import _core
from markov_fast._files import expanded
from markov_fast._sanitize import printable
from markov_fast._urls import require_local
from markov_fast.analysis.plain_data import SCHEMA_VERSION
from markov_fast.errors import InputError, SourceNotFoundError

_SETTINGS = ("threshold", "min_support", "fallback", "use_history")


def read(path: str | os.PathLike[str]) -> _core.Router:
    require_local(path, "a router's file")
    try:
        document = expanded(path).read_bytes()
    except FileNotFoundError:
        raise SourceNotFoundError(f"{path}: no such router file. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    return _core.Router.from_json(document, printable(str(path)))


def settings(router: _core.Router) -> dict[str, Any]:
    return dict(zip(_SETTINGS, router.settings(), strict=True))


def summary(router: _core.Router) -> dict[str, Any]:
    has_encoder, model = router.encoder()
    return {
        "schema_version": SCHEMA_VERSION,
        **settings(router),
        "encoder": {"model": model, "examples": router.sizes()[1]} if has_encoder else None,
        "destinations": router.destinations(),
        "reviewed": router.summary(True),
        "history": router.summary(False),
        "disagreements": router.disagreements(),
    }
