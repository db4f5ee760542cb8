"""`analyze`."""

from __future__ import annotations

from typing import Unpack

from markov_fast.analysis.intervals import Resampler, checked_seed
from markov_fast.analysis.loaded import describe
from markov_fast.analysis.metrics import RunSums, measure
from markov_fast.analysis.result import Analysis
from markov_fast.archive import Archive
from markov_fast.archive.loading import LoadOptions, as_archive
from markov_fast.archive.sources import Source
from markov_fast.errors import InputError

MOST_VARIANTS = 1000


def analyze(
    source_or_archive: Source | Archive, *, seed: int = 0, **options: Unpack[LoadOptions]
) -> Analysis:
    """Measures each variant. `seed` fixes the resampling; other options are those of `load`."""
    seed = checked_seed(seed)
    archive = as_archive(source_or_archive, **options)
    if len(archive.variants) > MOST_VARIANTS:
        raise InputError(
            f"there are {len(archive.variants):,} variants, and the limit is {MOST_VARIANTS:,}. "
            "Group on another column with --by (by= in Python)."
        )
    tables, sums, variants = archive.counts().to_dict(), RunSums(archive), {}
    for name, members in archive._members.items():
        resampler = Resampler(archive._runs.task[members], seed=seed, threads=archive._threads)
        variants[name] = measure(archive, name, tables[name], sums, resampler)
    return Analysis(seed, describe(archive), variants, archive)
