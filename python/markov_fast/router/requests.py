"""Routes requests that a classifier or an encoder must read first."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from markov_fast import _core
from markov_fast.errors import InputError
from markov_fast.router import coercion
from markov_fast.router.coercion import Request, TextClassifier
from markov_fast.router.decision import Decision

if TYPE_CHECKING:
    from markov_fast.router.encoder import Encoder


def lined_up(texts: object, category: object, previous: object) -> list[Request]:
    """A category or a previous destination that is given once stands for every request."""
    given = {"texts": texts, "category": category, "previous": previous}
    lists = {name: _cells(it) for name, it in given.items() if _is_list(it)}
    if not lists or (texts is not None and "texts" not in lists):
        raise InputError("give a list of texts, or of categories. For one request, use route.")
    if len(lengths := {len(cells) for cells in lists.values()}) > 1:
        counted = ", ".join(f"{name} has {len(cells):,}" for name, cells in lists.items())
        raise InputError(f"the lists must be of one length, but {counted}.")
    size = lengths.pop()
    columns = [lists.get(name, [value] * size) for name, value in given.items()]
    requests = []
    for at, cells in enumerate(zip(*columns, strict=True)):
        try:
            requests.append(request := coercion.request(*cells))
            if request[:2] == (None, None):
                raise InputError("give a text or a category to route.")
        except InputError as error:
            raise InputError(f"the request at index {at}: {error}") from None
    return requests


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _cells(column: Any) -> list[object]:
    """Arrow's cells are not strings until asked."""
    return list(column.to_pylist() if hasattr(column, "to_pylist") else column)


def decide(
    router: _core.Router,
    classifier: TextClassifier | None,
    encoder: Encoder | None,
    requests: list[Request],
    allowed: list[str] | None,
) -> list[Decision]:
    def unless_routed(text: str | None, category: str | None, previous: str | None) -> str | None:
        """Reading a text is slow or paid for, and needless where its category routes."""
        is_routed = category is not None and router.route(None, category, previous, allowed).direct
        return None if is_routed else text

    def labels(text: str) -> list[tuple[str, float]] | None:
        return None if classifier is None else coercion.labels(classifier, text)

    is_read = classifier is not None or encoder is not None
    texts = [unless_routed(*request) if is_read else None for request in requests]
    vectors = encoder.vectors(texts) if encoder and classifier is None else {}
    asked = [
        (request, None, None) if text is None else (request, labels(text), vectors.get(text))
        for request, text in zip(requests, texts, strict=True)
    ]
    return [Decision(answer) for answer in router.route_many(asked, allowed)]
