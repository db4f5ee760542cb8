"""What the core is asked to read, and what it says of the reading."""

from __future__ import annotations

import os
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import product
from numbers import Integral
from pathlib import Path
from sys import _getframe
from typing import TypeAlias

from markov_fast import _core
from markov_fast._sanitize import safe_lines
from markov_fast.archive.conditions import encodable
from markov_fast.archive.conversion import restored_taxonomy, saved_options
from markov_fast.archive.engines import Dispatcher, Engine, dispatcher
from markov_fast.archive.origin import Origin
from markov_fast.archive.sources import Place, Source, places
from markov_fast.chain.counts import Provenance
from markov_fast.errors import InputError, MarkovWarning
from markov_fast.taxonomy import Taxonomy, TaxonomyLike, for_states, resolve

Progress: TypeAlias = Callable[[int, int], object]
Columns: TypeAlias = Mapping[str, str | None]
By: TypeAlias = str | Sequence[str]

# Between the commas of a column's name. Every such stretch of a `by` may be a column.
MOST_PARTS_OF_A_NAME = 16
_MOST_THREADS = 1024
_MOST_LISTED = 10
_PACKAGE = str(Path(__file__).parents[1])
_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def watched(progress: Progress) -> Iterator[None]:
    """Within this, reading calls `progress(done, expected)` now and then."""
    token = _progress.set(progress)
    try:
        yield
    finally:
        _progress.reset(token)


@dataclass(frozen=True)
class Skipped:
    file: str
    place: str | None
    reason: str
    loss: str | None = field(default=None, repr=False, compare=False)
    """What the experiment lacks for it: `data`, a `verdict`, or nothing."""
    bare_reason: str = field(default="", repr=False, compare=False)
    """The reason, without the line or the cell that it quotes."""

    def unquoted(self) -> Skipped:
        return replace(self, reason=self.bare_reason or self.reason)

    def __str__(self) -> str:
        return f"{', '.join(filter(None, (self.file, self.place)))}: {self.reason}"


@dataclass(frozen=True)
class Reading:
    """What was read, and what was not."""

    files: dict[str, int]
    columns: dict[str, str]
    """The user's name for each column that goes by another."""
    classified: bool
    """Whether a taxonomy gave any of the states, rather than a column."""
    subagent_steps: int
    warnings: tuple[str, ...]
    skipped: tuple[Skipped, ...]
    unknown: tuple[str, ...]
    has_ready_states: bool
    taxonomy_is_chosen: bool
    by: str | None
    paths: tuple[str, ...]
    """The files and folders that were read, if reading them again would give all of it."""
    notes: tuple[str, ...] = ()
    unmatched_rows: int = 0
    """Of a runs table."""
    copies: tuple[tuple[str, str], ...] = ()
    """For each run that also lies in another folder, and counts once: its file, and that one."""
    origin: Origin = field(default_factory=Origin)
    kept: str | None = None
    """The last of the notes that say how many runs a filter kept."""
    filtered_from: int | None = None
    """How many runs there were before any filter."""
    is_grouped_by_caller: bool = False
    """Whether no `by` gives these variants, as when runs are split at a date."""

    def require_whole(self) -> None:
        if self.skipped:
            lines = [f"  {skipped}" for skipped in self.skipped[:_MOST_LISTED]]
            lines += [f"  and {len(self.skipped) - _MOST_LISTED:,} more"] * (
                len(lines) < len(self.skipped)
            )
            raise InputError("\n".join(["strict reading allows nothing to be skipped:", *lines]))

    def warn(self) -> None:
        """Issues the warnings at the first caller outside this package."""
        level = 1
        while (frame := _getframe(level - 1)).f_back:
            if not frame.f_code.co_filename.startswith(_PACKAGE):
                break
            level += 1
        more = f" ({len(self.skipped) - 1:,} more were skipped too)" * (len(self.skipped) > 1)
        for message in (*self.warnings, *(f"Skipped {first}{more}." for first in self.skipped[:1])):
            warnings.warn(message, MarkovWarning, stacklevel=level)


@dataclass(frozen=True)
class Request:
    sources: list[Place]
    runs: list[Place]
    taxonomy: Taxonomy
    taxonomy_is_chosen: bool
    columns: list[tuple[str, str | None]]
    by: str | None
    threads: int | None
    strict: bool
    progress: Progress | None
    engine: Dispatcher | None = None
    saved_notes: tuple[str, ...] = ()
    """What was taken when the sources were converted."""
    origin: Origin = field(default_factory=Origin)
    crossing: By | None = None
    """Columns to group on once the runs are read. `by` is then None."""
    asked: tuple[str, ...] = ()
    """Columns that the runs need, even if only the events have them."""

    @classmethod
    def of(
        cls,
        source: Source,
        runs: Source | None,
        taxonomy: TaxonomyLike | None,
        columns: Columns | None,
        by: By | None,
        threads: int | None,
        strict: bool = False,
        asked: Sequence[str] = (),
    ) -> Request:
        sources, origin = places(source), Origin.of(source, runs, taxonomy, columns)
        saved = saved_options(sources)
        if taxonomy is None and saved.get("taxonomy"):
            taxonomy = restored_taxonomy(saved["taxonomy"], sources[0].name)
        by = checked_grouping(by)
        if by == "variant" and not any(place.variant for place in sources):
            by = saved.get("by") or by
        notes, crossed = saved.get("notes"), crossed_names(by)
        return cls(
            taxonomy=resolve("coding" if taxonomy is None else taxonomy),
            taxonomy_is_chosen=taxonomy is not None,
            columns=_checked_columns({} if columns is None else columns),
            by=None if crossed else checked_by(by),
            threads=checked_threads(threads),
            strict=bool(strict),
            sources=sources,
            runs=[] if runs is None else places(runs, "runs"),
            progress=_progress.get(),
            saved_notes=tuple(map(str, notes)) if isinstance(notes, list) else (),
            origin=origin,
            crossing=by if crossed else None,
            asked=(*asked, *crossed),
        )

    def on(self, engine: Engine | None) -> Request:
        if engine is None:
            return self
        stores = [place.store for place in self.sources if place.store]
        return replace(self, engine=dispatcher(engine, self.taxonomy, stores, self.threads))

    def reading(
        self, fields: _core._Account, states: Sequence[str], variants: Sequence[str]
    ) -> Reading:
        """Takes in the core's account: warns of what it says, or raises if that is asked for."""
        reading = self.quiet_reading(fields, states, variants)
        if self.strict:
            reading.require_whole()
        log(reading.notes)
        reading.warn()
        return reading

    def quiet_reading(
        self, fields: _core._Account, states: Sequence[str], variants: Sequence[str]
    ) -> Reading:
        can_repeat = not fields["has_converted"] and all(p.is_on_disk for p in self.sources)
        return Reading(
            files=fields["files"],
            columns=dict(fields["columns"]),
            classified=fields["classified"],
            subagent_steps=fields["subagent_steps"],
            warnings=(
                *fields["warnings"],
                *_lookalikes("states", states if fields["has_ready_states"] else ()),
                *_lookalikes("variants", variants),
            ),
            skipped=tuple(
                Skipped(*entry, loss, bare)
                for entry, loss, bare in zip(
                    fields["skipped"], fields["losses"], fields["bare_reasons"], strict=True
                )
            ),
            unmatched_rows=fields["mismatches"]["rows"],
            copies=tuple(fields["mismatches"]["copies"]),
            unknown=tuple(fields["unknown"]),
            has_ready_states=fields["has_ready_states"],
            taxonomy_is_chosen=self.taxonomy_is_chosen,
            by=self.by,
            paths=tuple(os.path.realpath(place.name) for place in self.sources if can_repeat),
            notes=(*self.saved_notes, *fields["notes"]),
            origin=self.origin,
        )

    @property
    def classifier(self) -> _core.Classifier:
        return self.taxonomy._classifier

    def taxonomy_of(self, states: Sequence[str], reading: Reading) -> Taxonomy | None:
        """The taxonomy that gives roles and clusters to the states that were read."""
        is_used = reading.classified or self.taxonomy_is_chosen
        return self.taxonomy if is_used else for_states(states)


def log(notes: Sequence[str]) -> None:
    if notes:
        import logging

        for note in notes:
            logging.getLogger("markov_fast").info(safe_lines(note))


def _lookalikes(kind: str, names: Sequence[str]) -> Iterator[str]:
    """Warns of the first two names that a person would read as one."""
    seen: dict[str, str] = {}
    for name in names:
        key = unicodedata.normalize("NFKC", name).casefold().strip().rstrip(".")
        if (other := seen.setdefault(key, name)) != name:
            yield (
                f"The {kind} {other!a} and {name!a} differ only in how they are typed, but count "
                "as two. If they are one, spell it one way."
            )
            return


def provenance(taxonomy: Taxonomy | None, reading: Reading) -> Provenance:
    if taxonomy is None:
        return Provenance("custom", None)
    return Provenance(taxonomy.name, taxonomy._digest if reading.classified else None)


def checked_threads(threads: object) -> int | None:
    if threads is None:
        return None
    if not isinstance(threads, Integral) or not 1 <= int(threads) <= _MOST_THREADS:
        raise InputError(f"threads must be from 1 to {_MOST_THREADS}, or None, not {threads!r}.")
    return int(threads)


def checked_by(by: object) -> str | None:
    if by is not None and not isinstance(by, str):
        raise InputError(f"by must be the name of a column, a list of those, or None, not {by!r}.")
    return by and encodable(by)


def checked_grouping(by: object) -> By | None:
    if isinstance(by, list | tuple) and by and all(isinstance(name, str) for name in by):
        return tuple(map(encodable, by)) if len(by) > 1 else checked_by(by[0])
    return checked_by(by)


def crossed_names(by: By | None) -> list[str]:
    """Those that a crossing may mean, as a name can hold a comma. None for a single column."""
    if not isinstance(by, str):
        return list(by or ())
    parts = by.split(",")
    if len(parts) == 1:
        return []
    spans = product(range(len(parts)), range(1, min(len(parts), MOST_PARTS_OF_A_NAME) + 1))
    names = (",".join(parts[first : first + count]) for first, count in spans)
    return list(dict.fromkeys(name.strip() for name in (*names, by)))


def _checked_columns(columns: object) -> list[tuple[str, str | None]]:
    if not isinstance(columns, Mapping) or not all(
        isinstance(ours, str) and isinstance(theirs, str | None) for ours, theirs in columns.items()
    ):
        raise InputError(
            f"columns must map our names to yours, as in {{'run_id': 'trace'}}, not {columns!r}."
        )
    return [
        (encodable(ours), encodable(theirs) if theirs else None) for ours, theirs in columns.items()
    ]
