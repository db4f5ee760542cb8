"""What can be wrong with an experiment, as facts."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from markov_fast.archive.view import View

# A flaw in this share of a variant's runs can decide a comparison.
_TELLING_SHARE = 0.05


@dataclass(frozen=True)
class AuditEntry:
    """A flaw as users get it."""

    kind: str
    sentence: str
    variants: tuple[str, ...]
    runs: int
    plain_sentence: str = field(repr=False, compare=False)
    """The same, but quoting no call."""

    def unquoted(self) -> Self:
        return replace(self, sentence=self.plain_sentence)


@dataclass(frozen=True)
class Part:
    """So many runs of a variant, out of so many."""

    variant: str
    runs: int
    of: int


@dataclass(frozen=True)
class Flaw:
    kind: ClassVar[str]
    parts: tuple[Part, ...]
    """The variants that have it, the worst first."""

    @property
    def runs(self) -> int:
        return sum(part.runs for part in self.parts)

    def parts_in(self, pair: tuple[str, str]) -> tuple[Part, ...]:
        return tuple(part for part in self.parts if part.variant in pair)

    def undermines(self, pair: tuple[str, str]) -> bool:
        return any(part.runs >= _TELLING_SHARE * part.of for part in self.parts_in(pair))


@dataclass(frozen=True)
class EmptyRuns(Flaw):
    kind = "empty_runs"
    format: str | None = None
    """Set if no run in this format has a call."""


@dataclass(frozen=True)
class BrokenCalls(Flaw):
    kind = "broken_calls"
    junk: str
    is_before: bool
    commands: int
    mangled: int


@dataclass(frozen=True)
class Infrastructure(Flaw):
    kind = "infrastructure"
    statuses: dict[str, int]
    failed: int
    """Those that count as failures. The others have no verdict."""
    success: tuple[float, float] | None
    """Of the first variant, with and without them, if that differs."""


@dataclass(frozen=True)
class DuplicateRuns(Flaw):
    kind = "duplicate_runs"
    shared: dict[tuple[str, ...], int]
    """How many transcripts lie in each set of variants."""
    example: str

    def shared_by(self, pair: tuple[str, str]) -> int:
        return sum(count for names, count in self.shared.items() if set(pair) <= set(names))

    def undermines(self, pair: tuple[str, str]) -> bool:
        return bool(self.shared_by(pair))


@dataclass(frozen=True)
class MergedCopies(Flaw):
    """Transcripts that lie in the folders of two variants, and were read as runs of one."""

    kind = "duplicate_runs"
    copies: int
    example: tuple[str, str]

    @property
    def runs(self) -> int:
        return self.copies

    def undermines(self, pair: tuple[str, str]) -> bool:
        return bool(self.parts_in(pair))


@dataclass(frozen=True)
class UnmatchedVerdicts(Flaw):
    """Its parts are the runs that have no verdict."""

    kind = "unmatched_verdicts"
    files: int
    rows: int
    """Of a runs table."""
    example: tuple[str, str, str] | None
    """A file, and why it was skipped: with and without quotes."""


@dataclass(frozen=True)
class PartialFigures(Flaw):
    """Its parts are the runs that have the figure."""

    kind = "partial_figures"
    figure: str

    def undermines(self, pair: tuple[str, str]) -> bool:
        return self.figure != "tokens" and bool(self.parts_in(pair))


@dataclass(frozen=True)
class UnpricedModels(Flaw):
    kind = "unpriced_models"
    models: dict[str, int]
    """With the runs that use each and record no cost."""

    def undermines(self, pair: tuple[str, str]) -> bool:
        return False


@dataclass(frozen=True)
class UnreadableFiles(Flaw):
    """A file that gave no run counts as one run of the variant in whose folder it lies."""

    kind = "unreadable_files"
    files: int
    is_whole: bool
    """Otherwise only some of their records were lost."""
    example: tuple[str, str, str]

    @property
    def runs(self) -> int:
        return self.files if self.is_whole else super().runs


@dataclass(frozen=True)
class SplitVariants(Flaw):
    kind = "split_variants"

    def undermines(self, pair: tuple[str, str]) -> bool:
        return len(self.parts_in(pair)) == 2


def by_variant(view: View, among: NDArray[np.bool_] | None = None) -> NDArray[np.intp]:
    """How many of these runs each of the archive's variants has."""
    variants = view.runs.variant if among is None else view.runs.variant[among]
    return np.bincount(variants, minlength=len(view.archive.variants))


def parts_of(view: View, runs: NDArray[np.intp], of: NDArray[np.intp]) -> tuple[Part, ...]:
    """From counts by variant. Those with no such run are left out."""
    names = view.archive.variants
    parts = [Part(names[at], int(runs[at]), int(of[at])) for at in np.flatnonzero(runs)]
    return tuple(sorted(parts, key=lambda part: -part.runs / part.of))
