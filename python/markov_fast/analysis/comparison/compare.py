"""`compare`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Unpack, overload

from markov_fast.analysis.comparison.advice import Adviser
from markov_fast.analysis.comparison.behaviour import Behaviour
from markov_fast.analysis.comparison.design import ALPHA
from markov_fast.analysis.comparison.difference import Difference
from markov_fast.analysis.comparison.gate import Gate
from markov_fast.analysis.comparison.pair import METRICS, Pair
from markov_fast.analysis.comparison.result import Both, Comparison, Comparisons
from markov_fast.analysis.comparison.summary import summary
from markov_fast.analysis.diagnosis.diagnose import Diagnoser
from markov_fast.analysis.diagnosis.settings import Globs, Settings
from markov_fast.analysis.holm import holm
from markov_fast.analysis.intervals import checked_seed
from markov_fast.analysis.loaded import describe
from markov_fast.analysis.metrics import RunSums
from markov_fast.analysis.plain import Undefined
from markov_fast.analysis.pooling import StateGroups
from markov_fast.archive import Archive
from markov_fast.archive.loading import LoadOptions, as_archive
from markov_fast.archive.sources import Source
from markov_fast.chain.counts import choose_variant
from markov_fast.errors import InputError

# Past this, no corrected p-value of the permutation tests could reach 0.05 with room to spare.
MOST_CANDIDATES = 50


@overload
def compare(
    source_or_archive: Source | Archive,
    baseline: str,
    candidate: str,
    *,
    seed: int = 0,
    fail_if: str | Iterable[str] = (),
    knowledge: Globs | None = None,
    **options: Unpack[LoadOptions],
) -> Comparison: ...
@overload
def compare(
    source_or_archive: Source | Archive,
    baseline: str,
    candidate: list[str] | tuple[str, ...] | None = None,
    *,
    seed: int = 0,
    fail_if: str | Iterable[str] = (),
    knowledge: Globs | None = None,
    **options: Unpack[LoadOptions],
) -> Comparison | Comparisons: ...
def compare(
    source_or_archive: Source | Archive,
    baseline: str,
    candidate: str | list[str] | tuple[str, ...] | None = None,
    *,
    seed: int = 0,
    fail_if: str | Iterable[str] = (),
    knowledge: Globs | None = None,
    **options: Unpack[LoadOptions],
) -> Comparison | Comparisons:
    """Says how a candidate differs from the baseline, and how sure that is.

    Args:
        candidate: One variant, a list, or None for all the others. Several give `Comparisons`,
            corrected for their number.
        seed: Fixes the resampling.
        fail_if: Gates such as `"steps>+10%"`. The result's `failed` says whether any failed.
        knowledge: Patterns for the files that the agents were given to read, as for `analyze`.
        options: Those of `load`.
    """
    seed, settings = checked_seed(seed), Settings.checked(None, knowledge)
    archive = as_archive(source_or_archive, **options)
    baseline = choose_variant(baseline, archive.variants)
    candidates = _candidates(archive, baseline, candidate)
    sums, loaded, counts = RunSums(archive), describe(archive), archive.counts()
    diagnoser = Diagnoser(archive, settings, sums.rounds)
    tables, adviser = counts.to_dict(), Adviser(archive, counts, diagnoser, seed)
    rules = [fail_if] if isinstance(fail_if, str) else fail_if
    gates = [Gate.parse(rule, [*METRICS, *sums.clusters]) for rule in rules]
    level, found = 1 - ALPHA / len(candidates), []
    for name in candidates:
        pair = Pair(archive, (baseline, name), sums, diagnoser.keys, seed, level)
        design, groups = pair.design, StateGroups.of(archive, tables[baseline], tables[name])
        behaviour = Behaviour(archive, groups, design, level)
        metrics, clusters, by_state = pair.metrics(), pair.clusters(), behaviour.steps_by_state()
        found.append(
            Comparison(
                baseline=baseline,
                candidate=name,
                summary=(),
                design=design.name,
                too_few_runs=not design.is_enough,
                paired_tasks=0 if design.name == "unpaired" else design.tasks,
                unmatched_tasks=pair.unmatched_tasks(),
                runs=Both(*(side.runs.size for side in design.poolings)),
                seed=seed,
                level=round(level, 12),
                metrics=metrics,
                clusters=clusters,
                cost_parts=pair.cost_parts(),
                tries=pair.tries(),
                success_by_budget=pair.success_by_budget(),
                fingerprint=behaviour.fingerprint(),
                transitions=behaviour.transitions(len(candidates)),
                steps_by_state=by_state,
                steps_by_transition=behaviour.steps_by_transition(),
                examples=pair.examples(by_state),
                advice=adviser.advise(baseline, name) if design.is_enough else (),
                gates=tuple(gate.check(name, clusters | metrics) for gate in gates),
                input=loaded,
                _archive=archive,
                _knowledge=settings.knowledge,
            )
        )
    told = tuple(replace(each, summary=summary(each)) for each in _corrected(found))
    return told[0] if len(told) == 1 else Comparisons(told)


def _candidates(archive: Archive, baseline: str, given: str | Sequence[str] | None) -> list[str]:
    if given is None:
        given = [name for name in archive.variants if name != baseline]
    names = given if isinstance(given, list | tuple) else [str(given)]
    chosen = list(dict.fromkeys(choose_variant(name, archive.variants) for name in names))
    if not chosen:
        raise InputError(
            f"there is nothing to compare {baseline!r} with. Tell variants apart with NAME=PATH "
            "or --by (in Python, {name: path} or by=)."
        )
    if baseline in chosen:
        raise InputError(f"{baseline!r} is both the baseline and a candidate.")
    if len(chosen) > MOST_CANDIDATES:
        raise InputError(f"{len(chosen):,} candidates is past the limit of {MOST_CANDIDATES}.")
    return chosen


def _corrected(comparisons: list[Comparison]) -> list[Comparison]:
    """Each figure's tests are one family, over the candidates."""

    def judged(figures: Sequence[dict[str, Difference]]) -> list[dict[str, Difference]]:
        copies = [dict(each) for each in figures]
        for key in figures[0]:
            for each, p in zip(copies, holm([each[key].p_value for each in figures]), strict=True):
                if not isinstance(p, Undefined):
                    each[key] = each[key].judged(p)
        return copies

    corrections = zip(
        comparisons,
        judged([each.metrics for each in comparisons]),
        judged([each.clusters for each in comparisons]),
        holm([each.fingerprint.p_value for each in comparisons]),
        strict=True,
    )
    return [
        replace(
            each,
            metrics=metrics,
            clusters=clusters,
            fingerprint=replace(each.fingerprint, p_adjusted=p),
        )
        for each, metrics, clusters, p in corrections
    ]
