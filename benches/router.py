"""The router beside scikit-learn's TF-IDF with logistic regression, on the same requests."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import markov_fast as mf
from benches.spec import REAL_RUNS
from benches.trials import OURS

REAL_REQUESTS = REAL_RUNS.parents[1] / "routing"
DATA_SETS = ("simulated", "clinc150", "multiwoz", "sgd")
COLUMNS = ["text", "previous_destination", "destination"]
TIMED_REQUESTS = 1000

Request = tuple[str, str | None]
T = TypeVar("T")


@dataclass(frozen=True)
class Fitted:
    # One request, as a service would get it. It gives the scores that a fallback needs.
    route: Callable[[str, str | None], object]
    first_ranked: Callable[[Sequence[Request]], Sequence[str]]


@dataclass(frozen=True)
class Result:
    accuracy: float
    fit_seconds: float
    request_seconds: float


def simulated(rows: int) -> pa.Table:
    """Requests of nine Zipf-distributed words, a third of them typical of the destination."""
    random = np.random.default_rng(0)
    letters = random.choice(list("abcdefghijklmnopqrstuvwxyz"), (5000, 8))
    words = np.array(["".join(word[: 2 + at % 7]) for at, word in enumerate(letters)])
    destinations = random.integers(10, size=rows)
    is_typical = random.random((rows, 9)) < 1 / 3
    drawn = random.zipf(1.3, (rows, 9)) + is_typical * 450 * (destinations[:, None] + 1)
    return pa.table(
        {
            "split": np.where(np.arange(rows) % 6, "train", "val"),
            "text": [" ".join(request) for request in words[drawn % len(words)]],
            "destination": destinations.astype(str),
        }
    )


def splits(name: str, scale: float) -> tuple[pa.Table, pa.Table]:
    """What to fit on, and the held-out requests whose destination is among it."""
    is_real = name != "simulated"
    table = pq.read_table(REAL_REQUESTS / f"{name}.parquet") if is_real else simulated(18_000)
    if "previous_destination" not in table.column_names:
        table = table.append_column("previous_destination", pa.nulls(len(table), pa.string()))
    table = table.filter(pc.field("destination") != "out_of_scope")
    train, val = (table.filter(pc.field("split") == it).select(COLUMNS) for it in ("train", "val"))
    if scale < 1:
        rows = np.random.default_rng(0).permutation(len(train))
        train = train.take(rows[: max(500, round(scale * len(train)))])
    return train, val.filter(pc.field("destination").isin(train["destination"].unique()))


def requests(table: pa.Table) -> list[Request]:
    texts, previous = table["text"].to_pylist(), table["previous_destination"].to_pylist()
    return list(zip(texts, previous, strict=True))


def ours(train: pa.Table) -> Callable[[], Fitted]:
    def fit() -> Fitted:
        route = mf.Router.fit(train).route
        return Fitted(
            lambda text, previous: route(text, previous=previous).destination,
            lambda asked: [route(t, previous=p).ranked[0].destination for t, p in asked],
        )

    return fit


def scikit_learn(train: pa.Table, longest_phrase: int) -> Callable[[], Fitted]:
    """The previous destination is one more word. Its input is prepared outside the timing."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    def joined(text: str, previous: str | None) -> str:
        return f"{text} after_{previous}" if previous else text

    texts = [joined(*request) for request in requests(train)]
    destinations = train["destination"].to_pylist()

    def fit() -> Fitted:
        words = TfidfVectorizer(ngram_range=(1, longest_phrase), sublinear_tf=True)
        model = LogisticRegression(C=10, max_iter=1000)
        # Its sparse products run on one thread anyway, and idle BLAS threads only slow it.
        with threadpool_limits(1):
            model.fit(words.fit_transform(texts), destinations)
        return Fitted(
            lambda text, previous: model.predict_proba(words.transform([joined(text, previous)])),
            lambda asked: model.predict(words.transform([joined(*it) for it in asked])),
        )

    return fit


CONTENDERS: dict[str, Callable[[pa.Table], Callable[[], Fitted]]] = {
    OURS: ours,
    "scikit-learn, words": partial(scikit_learn, longest_phrase=1),
    "scikit-learn, words and pairs": partial(scikit_learn, longest_phrase=2),
}


@cache
def _prepared(name: str) -> tuple[pa.Table, mf.Router, list[Request]]:
    """Made in the first call, which is not timed."""
    train, val = splits(name, 1)
    return train, mf.Router.fit(train), requests(val)


def fit_once(name: str) -> set[str | None]:
    return set(mf.Router.fit(_prepared(name)[0]).destinations)


def route_once(name: str) -> set[str | None]:
    """Every held-out request, one call each."""
    _, router, asked = _prepared(name)
    return {router.route(text, previous=previous).destination for text, previous in asked}


def check(_: object, destinations: set[str | None]) -> None:
    """A router that has learned nothing names only its fallback."""
    assert len(destinations) >= 5


def fastest(work: Callable[[], T], seconds: float) -> tuple[float, T]:
    """The best time of as many rounds as start within `seconds`, and the last round's result."""
    best, deadline = float("inf"), time.perf_counter() + seconds
    while True:
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
        if time.perf_counter() > deadline:
            return best, result


def measure(fit: Callable[[], Fitted], val: pa.Table, seconds: float) -> Result:
    fit_seconds, fitted = fastest(fit, seconds)
    asked = requests(val)
    sample = asked[:: max(1, len(asked) // TIMED_REQUESTS)]
    pass_seconds, _ = fastest(lambda: [fitted.route(*request) for request in sample], seconds)
    right = np.array(fitted.first_ranked(asked)) == np.array(val["destination"].to_pylist())
    return Result(float(right.mean()), fit_seconds, pass_seconds / len(sample))


def markdown(name: str, results: dict[str, Result]) -> str:
    lines = [
        "| Data | Router | Accuracy | Fit, s | ÷ ours | A request, µs | ÷ ours |",
        "|---|---|--:|--:|--:|--:|--:|",
    ]
    own = results[OURS]
    for contender, it in results.items():
        lines.append(
            f"| {name} | {contender} | {it.accuracy:.1%} | {it.fit_seconds:.3f} "
            f"| {it.fit_seconds / own.fit_seconds:.1f}× | {it.request_seconds * 1e6:.1f} "
            f"| {it.request_seconds / own.request_seconds:.1f}× |"
        )
    return "\n".join(lines) + "\n"
