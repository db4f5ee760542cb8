"""Turns texts into the vectors that the core keeps, by a model or by the user's function.

A score blends similarity to the kept examples with the word counts, by weights that were fitted
with the default model. One `fit` shares its 20,000 examples equally among the destinations' tables,
and `learn` always keeps its text. `evaluate` and `calibrate` encode every row. Texts that were
learned without an encoder count by their words only.
"""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from markov_fast import _core, _progress
from markov_fast.errors import InputError
from markov_fast.router import coercion
from markov_fast.router.coercion import EncoderChoice
from markov_fast.router.model_files import DEFAULT_MODEL, identify
from markov_fast.router.onnx_model import open_model

Vectors: TypeAlias = dict[str, bytes | None]

_UNIT = 127
_MOST_PARTS = 2**16
_MOST_CHARACTERS = 20_000
_BATCH = 2048
# Rounding, and a model's lower precision, leave a text this like itself.
_SAME_TEXT = 0.9
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[_\W]+")


class Encoder:
    """Opens its model at once, so that one which cannot be had is an error before any routing."""

    def __init__(self, choice: EncoderChoice) -> None:
        self.model: str | None = None
        self._embed: Callable[[Any], Any]
        if callable(choice):
            self._embed = choice
        elif choice is True or isinstance(choice, str | os.PathLike):
            self.model = DEFAULT_MODEL if choice is True else identify(choice)
            self._embed = open_model(self.model)
        else:
            raise InputError(
                f"encoder must be True, a model's name or folder, or a function, not {choice!r}."
            )
        self._takes_lists: bool | None = True if self.model else None
        self._fitted: Vectors = {}

    @property
    def choice(self) -> str | Callable[[Any], Any]:
        return self.model or self._embed

    def __reduce__(self) -> tuple[object, ...]:
        return Encoder, (self.choice,)

    def vectors(self, texts: Iterable[str | None]) -> Vectors:
        """Each distinct text's. A blank one has none, and is left to the counts."""
        found = {text: self._fitted.get(text) for text in texts if text is not None}
        wanted = [text for text, vector in found.items() if vector is None and text.strip()]
        for start in _progress.tracked(range(0, len(wanted), _BATCH)):
            batch = wanted[start : start + _BATCH]
            rounded = np.rint(self._directions(batch) * _UNIT).astype(np.int8)
            found.update(zip(batch, (row.tobytes() for row in rounded), strict=True))
        return found

    def for_fitting(self, examples: _core.Examples) -> _core.Examples:
        """The vectors are remembered, since cross-validation on the same table often follows."""
        self._fitted = self.vectors(examples.sample())
        return examples.with_vectors(self._fitted)

    def read_names(self, router: _core.Router, coming: Iterable[str] = ()) -> None:
        """A name such as `Billing` hints at what goes there. A function is asked only of texts."""
        if self.model is None:
            return
        names = {*router.unencoded_names(), *map(coercion.encodable, coming)}
        spelled = {name: _BETWEEN_WORDS.sub(" ", name) for name in names}
        vectors = self.vectors(spelled.values())
        router.add_name_vectors({name: vectors[words] for name, words in spelled.items()})

    def check(self, router: _core.Router, whose: str) -> None:
        """Vectors of different encoders cannot be compared, whatever the encoders are called."""
        if (specimen := router.specimen()) is None:
            return
        now, held = self._directions([specimen[0]])[0], np.array(specimen[1], np.float64)
        if len(now) != len(held) or now @ held < _SAME_TEXT * np.linalg.norm(held):
            raise InputError(
                f"{whose} was fitted with another encoder than {self.model or 'this function'}. "
                "Use the same one, or fit it again."
            )

    def _directions(self, texts: list[str]) -> NDArray[np.float64]:
        rows = self._ask([coercion.encodable(text[:_MOST_CHARACTERS]) for text in texts])
        if rows.ndim != 2 or len(rows) != len(texts) or not 0 < rows.shape[1] <= _MOST_PARTS:
            raise InputError(
                f"the encoder returned numbers of shape {rows.shape} for {len(texts)} text(s). "
                f"Return one vector for each text, of 1 to {_MOST_PARTS:,} numbers."
            )
        if not np.isfinite(rows).all():
            raise InputError("the encoder returned a vector with NaN or an infinity in it.")
        lengths: NDArray[np.float64] = np.linalg.norm(rows, axis=1, keepdims=True)
        return rows / np.where(lengths > 0, lengths, 1)

    def _ask(self, texts: list[str]) -> NDArray[np.float64]:
        """A function may take a list of texts or one text. Its first answer shows which."""
        if self._takes_lists:
            return _numbers(self._embed(texts))
        if self._takes_lists is False:
            return _numbers([self._embed(text) for text in texts])
        try:
            rows = _numbers(self._embed(texts))
        except Exception:
            if not self._takes_one(texts[0]):
                raise
        else:
            if rows.ndim == 2 or not self._takes_one(texts[0]):
                self._takes_lists = rows.ndim == 2 or None
                return rows
        self._takes_lists = False
        return self._ask(texts)

    def _takes_one(self, text: str) -> bool:
        with suppress(Exception):
            return _numbers(self._embed(text)).ndim == 1
        return False


def _numbers(answer: object) -> NDArray[np.float64]:
    try:
        return np.asarray(answer, np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"the encoder returned {answer!r:.200}. Return vectors of numbers, all of one length."
        ) from None
