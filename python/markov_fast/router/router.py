"""`Router`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypedDict, TypeVar, Unpack, cast

from markov_fast import _core
from markov_fast._files import replacing
from markov_fast.errors import InputError
from markov_fast.router import cautions, coercion, contents, requests
from markov_fast.router.coercion import EncoderChoice, TextClassifier
from markov_fast.router.decision import Decision

if TYPE_CHECKING:
    from markov_fast.archive.request import Columns
    from markov_fast.router.calibration import Calibration
    from markov_fast.router.encoder import Encoder
    from markov_fast.router.evaluation import Evaluation
    from markov_fast.router.examples import ExampleSource
    from markov_fast.router.trial import TrialOptions

_MIN_SUPPORT = 10
_Value = TypeVar("_Value")


class RouterOptions(TypedDict, total=False):
    """The options of `Router`."""

    threshold: float
    min_support: int
    fallback: str | None
    destinations: Iterable[str] | None
    use_history: bool
    classifier: TextClassifier | None
    encoder: EncoderChoice


class _Setting(Generic[_Value]):
    """An attribute that the core keeps, and that is checked whenever it is set."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, router: Router | None, owner: type | None = None) -> _Value:
        return cast("_Value", self if router is None else router._settings[self._name])

    def __set__(self, router: Router, value: _Value) -> None:
        router._configure(**{self._name: value})


class Router:
    """Picks a destination from counts, and falls back when they are not enough.

    One router can route and learn on many threads at once.

    Args:
        threshold: The least score that routes directly.
        min_support: The fewest outcomes that a table needs to be trusted.
        fallback: Who gets every other request.
        destinations: A fixed catalogue. The default is the destinations seen.
        use_history: Whether the coordinator's past choices may decide where reviews are too few.
        classifier: Stands in for the word counts. It maps a text to `{label: probability}`,
            `(label, probability)`, a label or None; a label is a category or a destination.
        encoder: Adds likeness in meaning to the word counts: True for a small default model, a
            model's name on Hugging Face or its folder, or a function from texts to vectors.
    """

    threshold = _Setting[float]()
    min_support = _Setting[int]()
    fallback = _Setting[str | None]()
    use_history = _Setting[bool]()
    _encoder: Encoder | None = None

    def __init__(
        self,
        *,
        threshold: float = 0.65,
        min_support: int = _MIN_SUPPORT,
        fallback: str | None = "Coordinator",
        destinations: Iterable[str] | None = None,
        use_history: bool = False,
        classifier: TextClassifier | None = None,
        encoder: EncoderChoice = None,
    ) -> None:
        self._core = _core.Router(
            coercion.settings(threshold, min_support, fallback, use_history),
            None if destinations is None else coercion.strings(destinations, "destinations"),
        )
        self.classifier = classifier
        self._open(encoder)

    @classmethod
    def fit(
        cls,
        source: ExampleSource,
        *,
        columns: Columns | None = None,
        reviewed: bool | None = None,
        **options: Unpack[RouterOptions],
    ) -> Self:
        """A router that has learned a table of outcomes, or the delegations in an archive.

        Args:
            source: A CSV, JSON Lines or Parquet file, a frame, or dicts, with `destination` and
                `text` or `category`; or an `Archive`, or the path of traces.
            columns: Your name for any column that is not recognised. None leaves one unread.
            reviewed: Whether rows are reviewed outcomes or history, where no `reviewed` column
                says. Tables are taken as reviewed; delegations and logs with `decided_by` are not.
            options: As for `Router`. With no reviewed row, `use_history` defaults to True.
        """
        from markov_fast.router.examples import read_examples

        examples = read_examples(source, columns, reviewed)
        intake = examples.intake()
        options.setdefault("use_history", not intake["reviewed"] and intake["history"] > 0)
        router = cls(**options)
        if router._encoder is not None:
            examples = router._encoder.for_fitting(examples)
        router._core = router._core.taught(examples)
        router._read_names()
        cautions.if_overridden(router._core, router._classifier)
        return router

    @classmethod
    def from_phrases(
        cls, phrases: Mapping[str, Iterable[str]], **options: Unpack[RouterOptions]
    ) -> Self:
        """Starts cold from a few example requests for each destination.

        With fewer than ten in all, `min_support` defaults to their number.
        """
        if not isinstance(phrases, Mapping):
            raise InputError("phrases must map each destination to its example requests.")
        pairs = [
            (coercion.destination(destination), text)
            for destination, texts in phrases.items()
            for text in coercion.strings(texts, f"the phrases of {destination!r}")
        ]
        if not pairs:
            raise InputError("there are no phrases to start from.")
        options.setdefault("min_support", min(_MIN_SUPPORT, len(pairs)))
        router = cls(**options)
        vectors = router._encoder.vectors(text for _, text in pairs) if router._encoder else {}
        for destination, text in pairs:
            router._core.record(destination, (text, None, None), vectors.get(text), 1, True, False)
        router._read_names()
        cautions.if_overridden(router._core, router._classifier)
        return router

    def route(
        self,
        text: str | None = None,
        *,
        category: str | None = None,
        previous: str | None = None,
        allowed: Iterable[str] | None = None,
    ) -> Decision:
        """Decides where a request goes. A route never grants permission.

        Args:
            text: The request. Beside a category, it is read only if that does not route.
            category: The request's kind, if you know it.
            previous: Who had the turn before, in a conversation.
            allowed: The only destinations that may be returned, the fallback included.
        """
        names = None if allowed is None else coercion.strings(allowed, "allowed")
        if self._classifier is None and self._encoder is None:
            try:
                return Decision(self._core.route(text, category, previous, names))
            except TypeError:
                pass  # Checking first would slow every sound request.
        request = coercion.request(text, category, previous)
        return requests.decide(self._core, self._classifier, self._encoder, [request], names)[0]

    def route_many(
        self,
        texts: Iterable[str | None] | None = None,
        *,
        category: str | Iterable[str | None] | None = None,
        previous: str | Iterable[str | None] | None = None,
        allowed: Iterable[str] | None = None,
    ) -> list[Decision]:
        """What `route` decides for each text, in one call, on all cores and in order.

        `category` and `previous` are one value for all the requests, or a list with one for each.
        """
        names = None if allowed is None else coercion.strings(allowed, "allowed")
        batch = requests.lined_up(texts, category, previous)
        return requests.decide(self._core, self._classifier, self._encoder, batch, names)

    def learn(
        self,
        destination: str,
        *,
        category: str | None = None,
        previous: str | None = None,
        text: str | None = None,
        count: int = 1,
        reviewed: bool = True,
    ) -> None:
        """Counts where a request belonged, or with `reviewed=False`, where a coordinator sent it.

        A count of 0 only adds the destination to the catalogue.
        """
        self._record(destination, (text, category, previous), count, reviewed, forgets=False)
        if isinstance(text, str):
            cautions.if_overridden(self._core, self._classifier)

    def forget(
        self,
        destination: str,
        *,
        category: str | None = None,
        previous: str | None = None,
        text: str | None = None,
        count: int = 1,
        reviewed: bool = True,
    ) -> None:
        """Undoes `learn`. If the counts do not hold the outcome, it raises and changes nothing."""
        self._record(destination, (text, category, previous), count, reviewed, forgets=True)

    def _record(
        self, name: object, request: tuple[object, ...], count: int, reviewed: bool, forgets: bool
    ) -> None:
        name, count = coercion.destination(name), coercion.whole(count, "count")
        asked, vector = coercion.request(*request), None
        if self._encoder is not None and asked[0] is not None and not forgets:
            vector = self._encoder.vectors(asked[:1])[asked[0]]
            self._encoder.read_names(self._core, {name} - set(self._core.destinations()))
        self._core.record(name, asked, vector, count, bool(reviewed), forgets)

    def evaluate(self, source: ExampleSource, **options: Unpack[TrialOptions]) -> Evaluation:
        """Scores routing on labelled requests, never splitting a conversation. Changes nothing.

        A fitted router is scored as it is. One that has learned nothing, or exactly these
        outcomes, is cross-validated on them instead.
        """
        from markov_fast.router.evaluation import evaluate
        from markov_fast.router.trial import run_trial

        readers = self._classifier, self._encoder
        return evaluate(run_trial(self._core, *readers, source, options, compares=True))

    def calibrate(
        self,
        source: ExampleSource,
        *,
        target_accuracy: float | None = None,
        coverage: float | None = None,
        **options: Unpack[TrialOptions],
    ) -> Calibration:
        """Sets the threshold from requests that are held out, as in `evaluate`.

        Args:
            source: Labelled requests, as for `fit`.
            target_accuracy: Route as many requests as possible with this share of them right.
            coverage: Or else route this share of the requests that are in scope.
        """
        from markov_fast.router.calibration import calibrate, chooser
        from markov_fast.router.trial import run_trial

        choose = chooser(target_accuracy, coverage)
        readers = self._classifier, self._encoder
        trial = run_trial(self._core, *readers, source, options, compares=False)
        calibration = calibrate(trial, choose)
        self.threshold = calibration.threshold
        return calibration

    def disagreements(self) -> list[dict[str, Any]]:
        """Categories, cells and words that history mostly sent elsewhere than reviews did."""
        return [dict(found) for found in self._core.disagreements()]

    def summary(self) -> dict[str, Any]:
        """The settings and what has been learned, as plain JSON data."""
        return contents.summary(self._core)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one JSON file, whole or not at all. Functions are not saved, nor is a model."""
        document = self._core.to_json()
        with replacing(path) as file:
            file.write(document)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        classifier: TextClassifier | None = None,
        encoder: EncoderChoice = None,
    ) -> Self:
        """Reads what `save` wrote, and opens the model that it names.

        Args:
            encoder: The function that it was fitted with, or where its model is now. False
                leaves the counts to route alone.
        """
        router = cls(classifier=classifier)
        router._core = contents.read(path)
        has_encoder, model = router._core.encoder()
        if has_encoder and encoder is None and (encoder := model) is None:
            raise InputError(
                f"{path} was fitted with a function as its encoder. Pass the same one as "
                "encoder=, or False to route by the counts alone."
            )
        router._open(encoder)
        if router._encoder is not None:
            router._encoder.check(router._core, str(path))
            cautions.if_unencoded(router._core, str(path))
        cautions.if_overridden(router._core, router._classifier)
        return router

    def _open(self, choice: EncoderChoice) -> None:
        if choice is None or choice is False:
            self._core.set_encoder(False, None)
        else:
            from markov_fast.router.encoder import Encoder

            self._encoder = Encoder(choice)
            self._core.set_encoder(True, self._encoder.model)
            self._read_names()

    def _read_names(self) -> None:
        if self._encoder is not None:
            self._encoder.read_names(self._core)

    @property
    def classifier(self) -> TextClassifier | None:
        """Reads every text in place of the word counts and the encoder."""
        return self._classifier

    @classifier.setter
    def classifier(self, classifier: TextClassifier | None) -> None:
        if classifier is not None and not callable(classifier):
            raise InputError(f"classifier must be a function of a text, not {classifier!r}.")
        self._classifier = classifier
        cautions.if_overridden(self._core, self._classifier)

    @property
    def encoder(self) -> EncoderChoice:
        """Its model's name or folder, its function, or None."""
        return None if self._encoder is None else self._encoder.choice

    @property
    def destinations(self) -> tuple[str, ...]:
        """The catalogue, in alphabetical order."""
        return tuple(self._core.destinations())

    @property
    def _settings(self) -> dict[str, Any]:
        return contents.settings(self._core)

    def _configure(self, **changes: object) -> None:
        self._core.configure(coercion.settings(**self._settings | changes))

    def __add__(self, other: Router) -> Self:
        """The counts of both, with the settings of the first and the encoder of either."""
        return self.__copy__().__iadd__(other)

    def __radd__(self, other: Literal[0]) -> Self:
        """Lets `sum` merge routers."""
        return self.__copy__() if other == 0 else NotImplemented

    def __iadd__(self, other: Router) -> Self:
        if not isinstance(other, Router):
            return NotImplemented
        if self._encoder is not None:
            self._encoder.check(other._core, "the second router")
            cautions.if_unencoded(other._core, "the second router")
        elif other._encoder is not None:
            cautions.if_unencoded(self._core, "the first router")
        self._core.absorb(other._core)
        self._encoder = self._encoder or other._encoder
        self._read_names()
        cautions.if_overridden(self._core, self._classifier)
        return self

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _core=self._core.copy())
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_core": self._core.to_json()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _core=_core.Router.from_json(state["_core"], "the pickle"))
        self._read_names()
        if "classifier" in state:  # As version 0.1.0 pickled it.
            self._classifier = vars(self).pop("classifier")

    def __repr__(self) -> str:
        return (
            f"<Router to {len(self.destinations)} destination(s) at threshold "
            f"{self.threshold:.3g}, else to {self.fallback!r}>"
        )
