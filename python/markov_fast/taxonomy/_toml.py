"""Reads taxonomy files: the built-in ones, and users' as their editors saved them."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from markov_fast._files import decoded
from markov_fast._urls import require_local
from markov_fast.errors import SourceNotFoundError, TaxonomyError
from markov_fast.taxonomy._checks import with_keys
from markov_fast.taxonomy._definition import KEYS, Definition, Table, define, read_paths, read_rules

BUILT_IN = ("coding", "flywheel", "tools")
_FOLDER = Path(__file__).parent
_MAX_BYTES = 16 << 20
_MAX_CHAIN = 20
# What a line that is not TOML may hold, and the fix.
_SLIPS = {
    r"^\s*```": "Remove the Markdown fences.",
    r"[\u2018-\u201f]": "Replace the curly quotes with straight ones.",
    r"[\xa0\u2000-\u200d\u202f\u3000\ufeff]": "Retype the line: it holds an invisible character.",
    r'"[^"]*\\': "Write patterns and paths in single quotes, where a backslash is no escape.",
    r"=\s*(True|TRUE|False|FALSE)\b": "Write true and false in lower case.",
    r"=\s*\[?\s*[A-Za-z]": "Put text in quotes.",
}


class TaxonomyNotFoundError(TaxonomyError, SourceNotFoundError):
    """Neither a built-in taxonomy nor a file."""


@cache
def knowledge() -> Table:
    """What tools and programs do, in actions that each taxonomy maps to its own states."""
    table = _read(_FOLDER / "actions.toml") | _read(_FOLDER / "programs.toml")
    origin = "built-in knowledge"
    return table | {"rules": read_rules(table, origin), "paths": read_paths(table, origin)}


def extend(base: Definition, table: Table, origin: str) -> Definition:
    return define(table, origin, base, knowledge()["actions"] if "actions" in table else ())


def built_in_name(source: str | os.PathLike[str]) -> str | None:
    return source.lower() if isinstance(source, str) and source.lower() in BUILT_IN else None


def read_definition(source: str | os.PathLike[str], chain: tuple[Path, ...] = ()) -> Definition:
    """`chain` holds the files that extend this one; a relative path starts from the last."""
    require_local(source, "a taxonomy's file")
    if name := built_in_name(source):
        path, origin = _FOLDER / f"{name}.toml", name
    else:
        path = (chain[-1].parent if chain else Path()) / os.path.expanduser(source)  # noqa: PTH111
        origin = str(path)
    if len(chain) > _MAX_CHAIN:
        raise TaxonomyError(f"{chain[0]}: `extends` goes round in a circle. Remove one of them.")
    written = _read(path, f"{chain[-1]}: extends " if chain else "")
    table = {"name": path.stem} | with_keys(written, KEYS, origin)
    parent = table.get("extends")
    if parent is not None and not (isinstance(parent, str) and parent.strip()):
        raise TaxonomyError(f"{origin}: extends: expected one name or path, not {parent!r}.")
    base = Definition() if parent is None else read_definition(parent, (*chain, path))
    definition = extend(base, table, origin)
    if not (definition.rules or definition.actions or definition.tool_states or "states" in table):
        raise TaxonomyError(
            f"{origin}: defines no states. Give `states` and `rules`, or `extends`."
        )
    return definition


def _read(path: Path, referrer: str = "") -> dict[str, Any]:
    import tomllib

    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except FileNotFoundError:
        raise TaxonomyNotFoundError(
            f"{referrer}{path}: no such taxonomy. Give the path of a TOML file, or one of "
            f"{', '.join(BUILT_IN)}."
        ) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise TaxonomyError(f"{referrer}{path}: {cause}. Give the path of a TOML file.") from None
    if len(data) > _MAX_BYTES:
        raise TaxonomyError(f"{path}: over {_MAX_BYTES >> 20} MB. Is it really a taxonomy?")
    text = decoded(data)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise TaxonomyError(f"{path}: not valid TOML: {error}. {_fix(text, str(error))}") from None


def _fix(text: str, error: str) -> str:
    # Before Python 3.14, tomllib gives the line nowhere but in its message.
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1 if number else -1][:1000]
    fixes = (fix for slip, fix in _SLIPS.items() if re.search(slip, line))
    return next(fixes, "Correct that line." if number else "Close what was left open.")
