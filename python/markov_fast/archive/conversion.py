"""The note that `convert` leaves in its tables, by which they are read as their sources were."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from markov_fast import _core
from markov_fast.archive.sources import Place
from markov_fast.errors import InputError, TaxonomyError
from markov_fast.taxonomy import Taxonomy
from markov_fast.taxonomy._definition import Definition
from markov_fast.taxonomy._toml import BUILT_IN

VERSION_KEY = "markov_fast.format_version"
NOTE_KEY = "markov_fast.conversion"
TABLES = EVENTS, RUNS, TURNS = "events.parquet", "runs.parquet", "turns.parquet"


def saved_options(places: Sequence[Place]) -> dict[str, Any]:
    """The `taxonomy`, `by` and `notes` that all these places were converted with, if all were."""
    notes = []
    for place in places:
        table = place.name if Path(place.name).name in TABLES else f"{place.name}/{EVENTS}"
        note = place.stream is None and _core.conversion_note(table, place.store)
        if not note:
            return {}
        notes.append(json.loads(note))
    first = {key: notes[0].get(key) for key in ("taxonomy", "by", "notes")}
    return {key: value for key, value in first.items() if all(n.get(key) == value for n in notes)}


def saved_taxonomy(taxonomy: Taxonomy) -> str | None:
    """A built-in one's name, or else the whole definition as JSON. A function cannot be saved."""
    if taxonomy._function is not None:
        return None
    if taxonomy.name in BUILT_IN and taxonomy == Taxonomy.load(taxonomy.name):
        return taxonomy.name
    return json.dumps(asdict(taxonomy._definition), default=_saved_pattern)


def restored_taxonomy(saved: str, place: str) -> Taxonomy:
    if saved in BUILT_IN:
        return Taxonomy.load(saved)
    try:
        return Taxonomy._of(Definition(**json.loads(saved, object_hook=_restored_table)))
    except (TaxonomyError, TypeError, ValueError, KeyError, AttributeError, re.error) as error:
        raise InputError(
            f"{place}: the taxonomy saved with these tables cannot be used ({error}). Name one "
            "with --taxonomy (taxonomy= in Python)."
        ) from None


def _saved_pattern(value: object) -> object:
    if isinstance(value, re.Pattern):
        return {"regex": value.pattern, "flags": value.flags}
    return str(value)


def _restored_table(table: dict[str, Any]) -> object:
    if table.keys() == {"regex", "flags"}:
        return re.compile(table["regex"], table["flags"])
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
