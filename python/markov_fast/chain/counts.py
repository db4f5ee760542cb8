"""Transition counts: all that a first-order chain needs, and small enough to keep."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from markov_fast import _core
from markov_fast._files import write_text
from markov_fast.chain.chain import Chain
from markov_fast.chain.fit import chain_from_counts
from markov_fast.chain.naming import ENDS
from markov_fast.errors import InputError, SourceNotFoundError

START = "START"
_FORMAT, _VERSION = "markov_fast.counts", 1

Moves: TypeAlias = dict[str, dict[str, int]]


@dataclass(frozen=True)
class Provenance:
    """What gave the states. Counts can be added only if it is the same."""

    name: str
    digest: str | None
    """None where the states came ready, in a column."""
    digest_version: int = 2
    """Version 1 hashed the built-in knowledge too, which no later release can hash again."""

    def __str__(self) -> str:
        if self.digest is None:
            return f"a state column ({self.name})"
        return f"the taxonomy {self.name} ({self.digest})"

    def agrees_with(self, other: Provenance) -> bool:
        if self.digest is None and other.digest is None:
            return self.name == other.name or "custom" in (self.name, other.name)
        newer = self.or_newer(other)
        # Only a taxonomy of the user's that rests on the built-in knowledge has a plus.
        if self.digest_version != other.digest_version and "+" in (newer.digest or ""):
            return self.name == other.name and None not in (self.digest, other.digest)
        return self.digest == other.digest

    def or_newer(self, other: Provenance) -> Provenance:
        return other if other.digest_version > self.digest_version else self


class Counts:
    """How often each variant went from each state to each other. Made by `count`.

    `a + b` and `sum(...)` merge the counts of disjoint, finished runs.
    """

    __slots__ = ("_provenance", "_states", "_tables")

    def __init__(
        self, states: Iterable[str], tables: Mapping[str, Moves], provenance: Provenance
    ) -> None:
        self._states = tuple(states)
        self._tables = dict(sorted(tables.items()))
        self._provenance = provenance

    @classmethod
    def _from_core(cls, arrays: _core._Counts, provenance: Provenance) -> Counts:
        states, variants = arrays
        sources, targets = [*states, START], [*states, *ENDS]
        tables: dict[str, Moves] = {}
        for variant, cells in variants:
            table = tables[variant] = {START: {}}
            for source, target, n in zip(*(column.tolist() for column in cells), strict=True):
                table.setdefault(sources[source], {})[targets[target]] = n
        return cls(states, tables, provenance)

    @property
    def states(self) -> tuple[str, ...]:
        return self._states

    @property
    def variants(self) -> tuple[str, ...]:
        return tuple(self._tables)

    def to_dict(self) -> dict[str, Moves]:
        """`{variant: {from: {to: n}}}`, with a START row and end columns, and no zeros."""
        return {
            variant: {source: dict(row) for source, row in table.items()}
            for variant, table in self._tables.items()
        }

    def chain(self, variant: str | None = None) -> Chain:
        """The chain fitted to one variant, over the states that it visits."""
        import numpy as np

        table = self._tables[choose_variant(variant, self.variants)]
        states = [state for state in self._states if state in table]
        position = {name: at for at, name in enumerate((*states, *ENDS))} | {START: len(states)}
        cells = [
            (position[source], position[target], n)
            for source, row in table.items()
            for target, n in row.items()
        ]
        return chain_from_counts(states, ENDS, *np.array(cells, np.int64).T)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a small JSON file, whole or not at all."""
        write_text(path, json.dumps(self.__getstate__()) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Counts:
        """Reads a file written by `save`."""
        counts = cls.__new__(cls)
        try:
            counts.__setstate__(json.loads(_core.decode(Path(path).expanduser().read_bytes())))
        except FileNotFoundError:
            raise SourceNotFoundError(f"{path}: no such file.") from None
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: is damaged, or not saved counts: {error}.") from None
        return counts

    def __add__(self, other: Counts) -> Counts:
        if not isinstance(other, Counts):
            return NotImplemented
        if not self._provenance.agrees_with(other._provenance):
            raise InputError(
                f"cannot add counts whose states came from {self._provenance} to those from "
                f"{other._provenance}. Count both with one taxonomy."
            )
        states = tuple(dict.fromkeys(self._states + other._states))
        tables = {
            variant: _add(self._tables.get(variant, {}), other._tables.get(variant, {}), states)
            for variant in self._tables.keys() | other._tables.keys()
        }
        return Counts(states, tables, self._provenance.or_newer(other._provenance))

    def __radd__(self, other: object) -> Counts:
        return self if other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Counts) and self._tables == other._tables

    def __repr__(self) -> str:
        runs = sum(sum(table[START].values()) for table in self._tables.values())
        return f"<Counts of {runs:,} runs in {len(self._tables):,} variant(s)>"

    def __getstate__(self) -> dict[str, Any]:
        content = {
            "format": _FORMAT,
            "version": _VERSION,
            "taxonomy": {"name": self._provenance.name, "digest": self._provenance.digest},
            "digest_version": self._provenance.digest_version,
            "states": list(self._states),
            "variants": self._tables,
        }
        return content | {"checksum": _checksum(content)}

    def __setstate__(self, stored: Any) -> None:
        match stored:
            case {"format": "markov_fast.counts", "version": int(version)} if version > _VERSION:
                raise InputError(
                    f"holds counts of format version {version}, and this release reads up to "
                    f"{_VERSION}. Upgrade markov_fast."
                )
            case {
                "format": "markov_fast.counts",
                "version": 1,
                "taxonomy": {"name": str(name), "digest": str() | None as digest},
                "states": list(states),
                "variants": dict(tables),
            } if all(isinstance(state, str) for state in states):
                for variant, table in tables.items():
                    _check(variant, table, states)
                if "checksum" in stored and stored["checksum"] != _checksum(stored):
                    raise InputError("is damaged or was edited: it does not match its checksum.")
                digest_version = 2 if stored.get("digest_version") == 2 else 1
                Counts.__init__(self, states, tables, Provenance(name, digest, digest_version))
            case _:
                raise InputError("is not a file written by Counts.save.")


def choose_variant(variant: str | None, variants: Sequence[str]) -> str:
    if variant is None and len(variants) == 1:
        return variants[0]
    if variant is not None and str(variant) in variants:
        return str(variant)
    listed = ", ".join(map(repr, variants[:20])) + ", ..." * (len(variants) > 20)
    if not variants:
        raise InputError("there are no runs.")
    if variant is None:
        raise InputError(f"there are several variants. Name one with variant=: {listed}.")
    raise InputError(f"there is no variant {variant!r}. The variants are {listed}.")


def _add(first: Moves, second: Moves, states: Sequence[str]) -> Moves:
    position = {name: at for at, name in enumerate((START, *states, *ENDS))}
    table = {}
    for source in sorted(first.keys() | second.keys(), key=position.__getitem__):
        row = Counter(first.get(source, {})) + Counter(second.get(source, {}))
        table[source] = {target: row[target] for target in sorted(row, key=position.__getitem__)}
    return table


def _checksum(stored: Mapping[str, Any]) -> str:
    """Of the content, so that a file may be laid out or encoded anew."""
    import hashlib

    content = {key: value for key, value in stored.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _check(variant: str, table: Any, states: Sequence[str]) -> None:
    """Every run that enters a state leaves it, so almost any damage shows as an imbalance."""
    damaged = f"is damaged: the counts of variant {variant!r}"
    rows = table.values() if isinstance(table, dict) and START in table else [None]
    cells = [n for row in rows for n in (row.values() if isinstance(row, dict) and row else [None])]
    if not all(type(n) is int and 0 < n < 2**63 for n in cells):
        raise InputError(f"{damaged} are not rows of positive whole numbers.")
    balance: Counter[str] = Counter()
    for source, row in table.items():
        balance.update(row)
        balance[source] -= sum(row.values())
    known = {START, *states}
    for state, surplus in balance.items():
        is_end = state in ENDS and state not in table
        if not is_end and (state not in known or (surplus and state != START)):
            raise InputError(f"{damaged} do not add up at {state!r}.")
