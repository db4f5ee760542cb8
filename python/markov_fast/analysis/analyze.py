"""`analyze`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Unpack

from markov_fast.analysis.diagnosis.diagnose import Diagnoser
from markov_fast.analysis.diagnosis.settings import Globs, Settings
from markov_fast.analysis.intervals import checked_seed
from markov_fast.analysis.loaded import describe
from markov_fast.analysis.metrics import RunSums, measure
from markov_fast.analysis.result import Analysis, Variant
from markov_fast.archive import Archive
from markov_fast.archive.loading import LoadOptions, as_archive
from markov_fast.archive.sources import Source
from markov_fast.errors import InputError

MOST_VARIANTS = 1000


def analyze(
    source_or_archive: Source | Archive,
    *,
    thresholds: Mapping[str, float] | None = None,
    knowledge: Globs | None = None,
    seed: int = 0,
    **options: Unpack[LoadOptions],
) -> Analysis:
    """Measures and diagnoses each variant.

    Args:
        thresholds: For any signal, by name, the value above which it fires.
        knowledge: Patterns for the files that the agent was given to read, such as "kb/*.md".
        seed: Fixes the resampling.
        options: Those of `load`.
    """
    seed, settings = checked_seed(seed), Settings.checked(thresholds, knowledge)
    archive = as_archive(source_or_archive, **options)
    if len(archive.variants) > MOST_VARIANTS:
        raise InputError(
            f"there are {len(archive.variants):,} variants, and the limit is {MOST_VARIANTS:,}. "
            "Group on another column with --by (by= in Python)."
        )
    counts, sums, variants = archive.counts(), RunSums(archive), {}
    diagnoser = Diagnoser(archive, settings, sums.rounds)
    for name, table in counts.to_dict().items():
        resampler = diagnoser.resampler(name, seed)
        metrics = measure(archive, name, table, sums, resampler)
        diagnosis = diagnoser.diagnose(name, table, counts.chain(name), resampler)
        variants[name] = Variant(**vars(metrics), **vars(diagnosis))
    return Analysis(seed, describe(archive), variants, archive, counts)
