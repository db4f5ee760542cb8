"""Labelled requests beside a router's answers to them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from markov_fast import _core
from markov_fast.analysis.intervals import Estimate, Resampler, checked_seed
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.archive.request import Columns
from markov_fast.errors import InputError, MarkovWarning
from markov_fast.router import coercion
from markov_fast.router.coercion import TextClassifier
from markov_fast.router.encoder import Encoder
from markov_fast.router.examples import ExampleSource, read_examples

Mask: TypeAlias = NDArray[np.bool_]

# Stock phrases recur between honest splits, but not in nine requests of ten.
_SUSPECT_OVERLAP = 0.9


class TrialOptions(TypedDict, total=False):
    """The options of `Router.evaluate` and `Router.calibrate`."""

    by: Literal["text", "category"] | None
    """What requests are routed by. The default is text, if there is any."""
    held_out: bool | None
    """True scores the router as it is, and False cross-validates its settings. The default is
    False for a router that has learned nothing, or exactly these outcomes."""
    folds: int
    seed: int
    columns: Columns | None


@dataclass(frozen=True)
class Point:
    """How routing goes at one threshold."""

    threshold: float
    coverage: Figure
    """The share of in-scope requests that are routed directly."""
    accuracy: Estimate
    """The share of direct routes that are right. Routing what is out of scope is wrong."""
    out_of_scope_refused: Figure


@dataclass(frozen=True)
class Trial:
    rows: pa.Table
    by: str
    folds: int | None
    seed: int
    truth: str
    threshold: float
    min_support: int

    def column(self, name: str) -> NDArray[Any]:
        values: NDArray[Any] = self.rows[name].to_numpy()
        return values

    def names_destination(self, column: str) -> Mask:
        same = pc.equal(self.rows[column], self.rows["destination"]).fill_null(False)
        matches: Mask = same.to_numpy() & self.in_scope
        return matches

    @cached_property
    def in_scope(self) -> Mask:
        return self.column("in_scope")

    @cached_property
    def right(self) -> Mask:
        return self.names_destination("first_ranked")

    @cached_property
    def scores(self) -> NDArray[np.float64]:
        """Below every threshold where a request falls back for another reason."""
        return np.where(self.column("routable"), self.column("score"), -1.0)

    @cached_property
    def resampler(self) -> Resampler:
        return Resampler(self.column("conversation"), seed=self.seed)

    def share(self, hits: Mask, among: Mask, missing: str) -> Estimate:
        if not among.any():
            return Estimate.undefined(Undefined(missing))
        return self.resampler.share(hits, among)

    def at(self, threshold: float) -> Point:
        routed, inside = self.scores >= threshold, self.in_scope
        return Point(
            threshold,
            _mean(routed[inside], "no request is in scope"),
            self.share(self.right, routed, "no request is routed directly"),
            _mean(~routed[~inside], "no request is out of scope"),
        )

    def threshold_for(self, coverage: float) -> float | None:
        """The highest that routes this share of the in-scope requests, if any does."""
        scores = np.sort(self.scores[self.in_scope])[::-1]
        needed = max(1, int(np.ceil(round(coverage * len(scores), 9))))
        return float(scores[needed - 1]) if scores[needed - 1] >= 0 else None


def _mean(values: Mask, missing: str) -> Figure:
    return float(values.mean()) if values.size else Undefined(missing)


def run_trial(
    router: _core.Router,
    classifier: TextClassifier | None,
    encoder: Encoder | None,
    source: ExampleSource,
    options: TrialOptions,
    *,
    compares: bool,
) -> Trial:
    if unknown := sorted(options.keys() - TrialOptions.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    folds = coercion.whole(options.get("folds", 5), "folds", least=2)
    seed = checked_seed(options.get("seed", 0))
    examples = read_examples(source, options.get("columns"))
    intake = examples.intake()
    by = options.get("by") or ("text" if intake["has_text"] else "category")
    if by not in ("text", "category"):
        raise InputError(f"by must be 'text' or 'category', not {by!r}.")
    router, by_text, held_out = router.copy(), by == "text", options.get("held_out")
    if held_out is None:
        held_out = "folds" not in options and _is_held_out(router, classifier, examples, by_text)
    labels = None
    if by_text and classifier is not None:
        texts = examples.texts()
        labels = [None if text is None else coercion.labels(classifier, text) for text in texts]
    elif by_text and encoder is not None:
        encoder.read_names(router, examples.destinations())
        examples = examples.with_vectors(encoder.vectors(examples.texts()))
    split = None if held_out else (folds, seed)
    rows = pa.table(router.replay(examples, by_text, labels, compares, split))
    truth = "reviewed" if intake["reviewed"] or not intake["history"] else "history"
    trial = Trial(rows, by, None if held_out else folds, seed, truth, *router.settings()[:2])
    if not trial.in_scope.any():
        raise InputError("none of these requests belongs to a destination that the router has.")
    return trial


def _is_held_out(
    router: _core.Router, classifier: object, examples: _core.Examples, by_text: bool
) -> bool:
    is_classified = by_text and classifier is not None
    seen, total, learned = router.overlap(examples, by_text)
    if learned == 0:
        # A router that learned only the other kind of input is still the one being asked about.
        others = router.overlap(examples, not by_text)[2]
        if others and not is_classified:
            by, other = ("text", "category") if by_text else ("category", "text")
            raise InputError(f"the router has learned no {by}. Score it by {other} instead.")
        return others > 0
    if seen == total == learned:
        return False
    if by_text and seen > _SUSPECT_OVERLAP * total:
        message = (
            f"the router seems to have learned {seen:,} of these {total:,} requests, so its "
            "results on them flatter it. Use requests that it has not seen."
        )
        warnings.warn(message, MarkovWarning, stacklevel=4)
    return True
