"""Flaws that show in the runs that were read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from markov_fast import _core
from markov_fast.analysis.audit import flaws
from markov_fast.analysis.audit.flaws import Flaw, Part, by_variant, parts_of
from markov_fast.analysis.audit.statuses import commonest_statuses, ended_by_infrastructure
from markov_fast.analysis.cost.doubts import unpriced_models
from markov_fast.archive.stated import stated_labels
from markov_fast.archive.view import View

_FEW_RUNS = 3
# The share of a variant's runs that must fail without a call. It is higher where some task can be
# passed without one.
_EMPTY_SHARE, _EMPTY_SHARE_IF_OPTIONAL = 0.1, 0.25
# Runs that the infrastructure ended count only from this share if none is taken for a failure.
_VOIDED_SHARE = 0.1
_LEAST_KNOWN = 0.75
_SESSION_FORMATS = (
    *("claude_code_session", "codex_rollout", "gemini_cli", "markov_agent", "pi", "opencode"),
    *("cursor", "copilot_cli", "vscode_chat", "cline", "droid", "kimi", "qwen_code"),
)
_SEPARATORS = re.compile(r"(?<!\d)[-_ ]+|[-_ ]+(?!\d)")


def empty_runs(view: View) -> Iterator[Flaw]:
    runs, sizes = view.runs, by_variant(view)
    # A run that the provider or the harness cut off has an entry of its own.
    is_empty = (runs.steps + runs.subagent_steps == 0) & ~ended_by_infrastructure(view)
    if not is_empty.any():
        return
    is_exempt = _is_casual(view)
    formats, codes = stated_labels(view, "format") or ([], np.zeros_like(runs.variant))
    for code in np.flatnonzero(np.bincount(codes, runs.steps + runs.subagent_steps) == 0):
        is_in = (codes == code) & is_empty
        if code and is_in.any() and (is_in.sum() > 1 or is_empty.all()):
            yield flaws.EmptyRuns(parts_of(view, by_variant(view, is_in), sizes), formats[code])
            is_exempt |= is_in

    is_odd = is_empty & ~is_exempt
    empty, failed = by_variant(view, is_odd), by_variant(view, is_odd & runs.judged & ~runs.passed)
    # A filter may have left out the runs that show it.
    is_optional = view.reading.filtered_from or runs.passed[is_empty].any()
    share = _EMPTY_SHARE_IF_OPTIONAL if is_optional else _EMPTY_SHARE
    are_many = (failed >= np.maximum(2, share * sizes)) | (
        empty >= np.maximum(_FEW_RUNS, sizes / 2)
    )
    if parts := parts_of(view, empty * (are_many | is_empty.all()), sizes):
        yield flaws.EmptyRuns(parts)


def broken_calls(view: View) -> Iterator[Flaw]:
    names, found = view.archive.variants, defaultdict(list)
    for variant, junk, is_before, commands, mangled, runs in _core.manglings(view.core):
        part = Part(names[variant], runs, view.members[names[variant]].size)
        found[junk, is_before].append((part, commands, mangled))
    for (junk, is_before), each in found.items():
        parts, totals, counts = zip(*each, strict=True)
        yield flaws.BrokenCalls(parts, junk, is_before, sum(totals), sum(counts))


def infrastructure(view: View) -> Iterator[Flaw]:
    runs, is_hit = view.runs, ended_by_infrastructure(view)
    if not is_hit.any():
        return
    is_hit &= ~_is_casual(view)
    sizes, hit = by_variant(view), by_variant(view, is_hit)
    failed = by_variant(view, is_hit & runs.judged)
    matters = (failed > 0) | (hit >= np.maximum(2, _VOIDED_SHARE * sizes))
    if not (parts := parts_of(view, hit * matters, sizes)):
        return
    first = view.archive.variants.index(parts[0].variant)
    passed, judged = (int(by_variant(view, it)[first]) for it in (runs.passed, runs.judged))
    lost = int(failed[first])
    success = (passed / judged, passed / (judged - lost)) if lost and passed else None
    statuses = commonest_statuses(view, is_hit & matters[runs.variant], 2)
    yield flaws.Infrastructure(parts, statuses, int(failed.sum()), success)


def duplicate_runs(view: View) -> Iterator[Flaw]:
    if not (groups := _core.duplicates(view.core)):
        return
    names, variants = view.archive.variants, view.runs.variant.tolist()
    shared = Counter(tuple(sorted({names[variants[run]] for run in group})) for group in groups)
    is_copy = np.zeros(len(variants), bool)
    is_copy[[run for group in groups for run in group]] = True
    copies = np.flatnonzero(is_copy)
    example, _ = view.core.names_of(int(copies[view.narrowed(copies).keys.argmin()]))
    parts = parts_of(view, by_variant(view, is_copy), by_variant(view))
    yield flaws.DuplicateRuns(parts, dict(sorted(shared.items())), example)


def partial_figures(view: View) -> Iterator[Flaw]:
    runs, sizes = view.runs, by_variant(view)
    known = {
        "success": [runs.judged],
        "score": [~np.isnan(runs.score)],
        "cost": [~np.isnan(runs.cost_usd)],
        "tokens": [~np.isnan(runs.input_tokens), ~np.isnan(runs.output_tokens)],
    }
    for figure, columns in known.items():
        columns = [is_known for is_known in columns if is_known.any() and not is_known.all()]
        if not columns:
            continue
        is_known = min(columns, key=np.count_nonzero)
        # A run that did nothing has nothing to report.
        have, lack = by_variant(view, is_known), by_variant(view, ~is_known & (runs.steps > 0))
        is_partial = (lack >= _FEW_RUNS) & (have < _LEAST_KNOWN * (have + lack))
        if parts := parts_of(view, have * is_partial, sizes):
            yield flaws.PartialFigures(parts[::-1], figure)


def unpriced(view: View) -> Iterator[Flaw]:
    if view.has_usage and (models := unpriced_models(view)):
        lack = by_variant(view, np.isnan(view.runs.cost_usd) & (view.runs.input_tokens > 0))
        yield flaws.UnpricedModels(parts_of(view, lack, by_variant(view)), models)


def split_variants(view: View) -> Iterator[Flaw]:
    spellings = defaultdict(list)
    for name, size in zip(view.archive.variants, by_variant(view).tolist(), strict=True):
        if size:
            pieces = map(_core.model_identity, name.split("+"))
            spellings[tuple(_SEPARATORS.sub("", it) for it in pieces)].append(
                Part(name, size, size)
            )
    for parts in spellings.values():
        if len(parts) > 1:
            yield flaws.SplitVariants(tuple(sorted(parts, key=lambda part: -part.runs)))


def _is_casual(view: View) -> NDArray[np.bool_]:
    """Whether each run is someone's interactive session, and no trial in an experiment."""
    runs, by = view.runs, (view.reading.by or "").split(",")
    formats, agents = stated_labels(view, "format"), stated_labels(view, "agent")
    if not formats or not agents:
        return np.zeros(runs.steps.size, bool)
    is_session = np.isin(formats[0], _SESSION_FORMATS)[formats[1]]
    # A variant that the user has named is an arm.
    is_arm = [
        "folder" in by or (by == ["variant"] and name.partition("+")[0] not in agents[0])
        for name in view.archive.variants
    ]
    is_trial = runs.judged | (np.bincount(runs.task)[runs.task] > 1)
    is_casual: NDArray[np.bool_] = is_session & ~is_trial & ~np.array(is_arm)[runs.variant]
    return is_casual
