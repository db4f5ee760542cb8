"""From traces to a chain in one call."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Unpack

from markov_fast.archive.archive import Archive
from markov_fast.archive.loading import LoadOptions, as_archive, count
from markov_fast.archive.sources import Source
from markov_fast.chain import Chain, Counts
from markov_fast.chain.counts import choose_variant
from markov_fast.chain.fit import chain_from_counts
from markov_fast.chain.naming import ENDS
from markov_fast.errors import InputError

_HIGHEST_ORDER = 64


def build_absorbing_chain_from_traces(
    source_or_archive: Source | Archive | Counts,
    *,
    variant: str | None = None,
    order: int = 1,
    **options: Unpack[LoadOptions],
) -> Chain:
    """Fits the chain of one variant, which must be named if there are several.

    With `order` above 1, a state is the tuple of a run's last `order` steps, or fewer at its start.
    Only contexts that occur become states. Other options are those of `load`.
    """
    source = source_or_archive
    if not isinstance(order, Integral) or not 1 <= order <= _HIGHEST_ORDER:
        raise InputError(f"order must be a whole number from 1 to {_HIGHEST_ORDER}, not {order!r}.")
    if isinstance(source, Counts):
        if order != 1 or options:
            raise InputError("counts give a chain of order 1 only, and take no other option.")
        return source.chain(variant)
    if order == 1 and not isinstance(source, Archive):
        streaming: dict[str, Any] = {key: on for key, on in options.items() if key != "details"}
        return count(source, **streaming).chain(variant)
    options.setdefault("details", False)
    archive = as_archive(source, **options)
    if order == 1:
        return archive.counts().chain(variant)
    from markov_fast.archive.view import View

    view = View(archive).of_variant(choose_variant(variant, archive.variants))
    contexts, cells = view.context_counts(int(order))
    states = [tuple(archive.states[code] for code in context) for context in contexts]
    return chain_from_counts(states, ENDS, *cells)
