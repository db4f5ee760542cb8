"""Flaws that show in what could not be read or joined."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePath

import numpy as np

from markov_fast.analysis.audit import flaws
from markov_fast.analysis.audit.flaws import Flaw, Part, by_variant, parts_of
from markov_fast.archive.request import Skipped
from markov_fast.archive.stated import stated_labels
from markov_fast.archive.view import View


class _Files:
    """Which variants' traces lie where."""

    def __init__(self, view: View) -> None:
        self.runs: dict[str, Counter[str]] = defaultdict(Counter)
        """Each file's runs, by variant."""
        self._below: dict[PurePath, set[str]] = defaultdict(set)
        if files := stated_labels(view, "source_file"):
            for code, variant in zip(files[1].tolist(), view.runs.variant.tolist(), strict=True):
                self.runs[files[0][code]][view.archive.variants[variant]] += 1
        for file, variants in self.runs.items():
            for folder in PurePath(file).parents:
                if self._below[folder] >= variants.keys():
                    break
                self._below[folder].update(variants)

    def variant_around(self, file: str) -> str | None:
        """That of the traces nearest to a file, if they have only one."""
        nearest = next(filter(None, map(self._below.get, PurePath(file).parents)), set())
        return min(nearest) if len(nearest) == 1 else None

    def tally(self, files: Iterable[str]) -> Counter[str]:
        return Counter(filter(None, map(self.variant_around, files)))


def merged_copies(view: View) -> Iterator[Flaw]:
    if not view.reading.copies:
        return
    files, pairs, counts = _Files(view), [], Counter[str]()
    for kept, copy in view.reading.copies:
        own, other = min(files.runs.get(kept, ()), default=None), files.variant_around(copy)
        # Only where folders name the variants does it matter in which one a run lies.
        if own and _is_named_in(own, kept) and not _is_named_in(own, copy):
            pairs.append((kept, copy))
            counts.update({own, other or own})
    if pairs:
        yield flaws.MergedCopies(_parts(view, counts), len(pairs), min(pairs))


def unmatched_verdicts(view: View) -> Iterator[Flaw]:
    lost, rows = _lost(view, "verdict"), view.reading.unmatched_rows
    if lost or rows:
        parts = parts_of(view, by_variant(view, ~view.runs.judged), by_variant(view))
        yield flaws.UnmatchedVerdicts(parts, len(lost), rows, _typical(lost) if lost else None)


def unreadable_files(view: View) -> Iterator[Flaw]:
    if not (lost := _lost(view, "data")):
        return
    files = _Files(view)
    # A fault with a place in its file left the rest of that to be read.
    damaged = {file: it for file, it in lost.items() if it.place or file in files.runs}
    if whole := {file: it for file, it in lost.items() if file not in damaged}:
        parts = _parts(view, files.tally(whole), are_missing=True)
        yield flaws.UnreadableFiles(parts, len(whole), True, _typical(whole))
    if view.reading.filtered_from and files.runs:
        damaged = {file: it for file, it in damaged.items() if file in files.runs}
    if damaged:
        counts = sum((files.runs.get(file, Counter()) for file in damaged), Counter[str]())
        yield flaws.UnreadableFiles(_parts(view, counts), len(damaged), False, _typical(damaged))


def _lost(view: View, loss: str) -> dict[str, Skipped]:
    """The first fault of each file."""
    return {it.file: it for it in reversed(view.reading.skipped) if it.loss == loss}


def _typical(lost: dict[str, Skipped]) -> tuple[str, str, str]:
    """A file with the commonest reason, and that reason with and without its quotes."""
    reasons = Counter(it.reason for it in lost.values())
    typical = min(lost.values(), key=lambda it: (-reasons[it.reason], it.file, it.reason))
    return typical.file, typical.reason, typical.unquoted().reason


def _parts(view: View, counts: Counter[str], are_missing: bool = False) -> tuple[Part, ...]:
    runs = np.array([counts[name] for name in view.archive.variants], np.intp)
    return parts_of(view, runs, by_variant(view) + runs * are_missing)


def _is_named_in(variant: str, file: str) -> bool:
    path = f"/{PurePath(file).as_posix()}"
    return f"/{variant}/" in path or f"={variant}/" in path
