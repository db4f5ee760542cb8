"""Turns what callers pass into what the core takes."""

import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeAlias

from markov_fast.errors import InputError
from markov_fast.router.decision import Decision

TextClassifier: TypeAlias = Callable[[str], Mapping[str, float] | tuple[str, float] | str | None]
EncoderChoice: TypeAlias = bool | str | os.PathLike[str] | Callable[[Any], Any] | None
Request: TypeAlias = tuple[str | None, str | None, str | None]
Settings: TypeAlias = tuple[float, int, str | None, bool]


def whole(value: object, name: str, least: int = 0) -> int:
    if not isinstance(value, Integral) or not least <= int(value) < 2**32:
        raise InputError(f"{name} must be a whole number from {least} to 2**32 - 1, not {value!r}.")
    return int(value)


def share(value: object, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def optional_text(value: object, name: str) -> str | None:
    """NaN and NA, which are how pandas says that a text is missing, count as None."""
    if value is None or isinstance(value, str):
        return value
    if (isinstance(value, float) and value != value) or type(value).__name__ == "NAType":
        return None
    raise InputError(f"{name} must be a string, not {type(value).__name__}.")


def destination(value: object) -> str:
    if isinstance(value, Decision):
        raise InputError(
            "a router does not learn from its own decisions. Have the outcome reviewed, and "
            "give the name of the destination where the request belonged."
        )
    if not isinstance(value, str):
        raise InputError(f"destination must be a string, not {type(value).__name__}.")
    return value


def request(text: object, category: object, previous: object) -> Request:
    return (
        optional_text(text, "text"),
        optional_text(category, "category"),
        optional_text(previous, "previous"),
    )


def encodable(text: str) -> str:
    """With lone surrogates replaced, as the core does for the names that it learns."""
    return text if text.isascii() else text.encode(errors="surrogatepass").decode(errors="replace")


def strings(values: object, name: str) -> list[str]:
    """One string stands for a list of one, not for its letters."""
    listed: list[Any] = list(values) if isinstance(values, Iterable) else [values]
    if not all(isinstance(value, str) for value in listed):
        raise InputError(f"{name} must hold strings only.")
    return [encodable(value) for value in ([values] if isinstance(values, str) else listed)]


def settings(
    threshold: object, min_support: object, fallback: object, use_history: object
) -> Settings:
    name = optional_text(fallback, "fallback")
    return (
        share(threshold, "threshold"),
        whole(min_support, "min_support"),
        None if name is None else encodable(name),
        bool(use_history),
    )


def labels(classifier: TextClassifier, text: str) -> list[tuple[str, float]]:
    """What the user's classifier makes of a text, as labels with their probabilities."""
    answer: object = classifier(text)
    match answer:
        case None:
            return []
        case str():
            return [(answer, 1.0)]
        case (str() as label, Real() as probability):
            return [(label, float(probability))]
        case Mapping() if all(
            isinstance(label, str) and isinstance(value, Real) for label, value in answer.items()
        ):
            return [(label, float(value)) for label, value in answer.items()]
    raise InputError(
        f"the classifier returned {answer!r:.200}. Return {{label: probability}}, "
        "(label, probability), a label, or None."
    )
