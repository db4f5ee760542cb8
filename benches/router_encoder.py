"""The router with an encoder, beside its two halves: `python -m benches.router_encoder`."""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import markov_fast as mf
from benches.router import COLUMNS, REAL_REQUESTS, requests
from markov_fast.router.model_files import DEFAULT_MODEL
from markov_fast.router.onnx_model import open_model

DATA_SETS = {"clinc150": "CLINC150", "sgd": "SGD", "multiwoz": "MultiWOZ"}
SIZES = (5, 10, 50, None)
TIMED_REQUESTS = 300
MOST_FOR_CENTROIDS = 20_000


class Remembering:
    """The default model, which encodes no text twice."""

    def __init__(self, file: Path | None) -> None:
        self._model, self._file, self._known = open_model(DEFAULT_MODEL), file, {}
        if file and file.exists():
            with np.load(file) as kept:
                self._known = dict(zip(kept["texts"].tolist(), kept["vectors"], strict=True))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._model(new), strict=True))
        return np.stack([self._known[text] for text in texts])

    def save(self) -> None:
        if self._file:
            np.savez(self._file, texts=list(self._known), vectors=list(self._known.values()))


def splits(name: str, folder: Path) -> tuple[pa.Table, pa.Table]:
    """What to fit on, and the held-out requests, out-of-scope ones included."""
    table = pq.read_table(folder / f"{name}.parquet")
    if "previous_destination" not in table.column_names:
        table = table.append_column("previous_destination", pa.nulls(len(table), pa.string()))
    train, val = (table.filter(pc.field("split") == it).select(COLUMNS) for it in ("train", "val"))
    return train.filter(pc.field("destination") != "out_of_scope"), val


def drawn(train: pa.Table, size: int, seed: int) -> pa.Table:
    """At most `size` rows of each destination, at random."""
    order = np.random.default_rng(seed).permutation(len(train))
    names = train["destination"].to_numpy()[order]
    return train.take(np.concatenate([order[names == it][:size] for it in np.unique(names)]))


def centroid_accuracy(train: pa.Table, val: pa.Table, encoder: Remembering) -> float:
    def unit(rows: np.ndarray) -> np.ndarray:
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    if len(train) > MOST_FOR_CENTROIDS:
        train = drawn(train, 1000, seed=0)
    names, which = np.unique(train["destination"].to_numpy(), return_inverse=True)
    vectors = unit(encoder(train["text"].to_pylist()))
    centres = unit(np.stack([vectors[which == at].mean(axis=0) for at in range(len(names))]))
    val = val.filter(pc.field("destination").isin(names))
    chosen = names[(encoder(val["text"].to_pylist()) @ centres.T).argmax(axis=1)]
    return float((chosen == val["destination"].to_numpy()).mean())


def figures(router: mf.Router, val: pa.Table) -> list[float]:
    """Ranked first; on switches; routed; out of scope refused, as set and at 90% coverage."""
    texts, previous = val["text"].to_pylist(), np.array(val["previous_destination"].to_pylist())
    truth = val["destination"].to_numpy()
    decisions = router.route_many(texts, previous=previous)
    right = np.array([it.ranked[0].destination for it in decisions]) == truth
    scores = np.array([it.score for it in decisions])
    direct = np.array([it.direct for it in decisions])
    inside = np.isin(truth, router.destinations)
    switches = inside & previous.astype(bool) & (previous != truth)
    is_low = scores < np.quantile(scores[inside], 0.1)
    shares = right[inside], right[switches], direct[inside], ~direct[~inside], is_low[~inside]
    return [float(it.mean()) if it.size else np.nan for it in shares]


def accuracy(folder: Path, draws: int, encoder: Remembering) -> None:
    print(
        "| Data | Examples | Counts | Centroid | Blend | On switches | Routed | Refused "
        "| Refused at 90% |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|"
    )
    for name, title in DATA_SETS.items():
        train, val = splits(name, folder)
        for size in SIZES:
            tables = [drawn(train, size, seed) for seed in range(draws)] if size else [train]
            counts, blend = (
                100 * np.mean([figures(mf.Router.fit(it, encoder=how), val) for it in tables], 0)
                for how in (None, True)
            )
            centroid = 100 * np.mean([centroid_accuracy(it, val, encoder) for it in tables])
            cells = [f"{counts[0]:.1f}", f"{centroid:.1f}", f"**{blend[0]:.1f}**"]
            for before, after in zip(counts[1:], blend[1:], strict=True):
                cells.append("–" if np.isnan(after) else f"{before:.0f} → {after:.0f}")
            print(f"| {title} | {size or 'all'} | {' | '.join(cells)} |", flush=True)
        encoder.save()


def latency(folder: Path, clock: Callable[[], float]) -> None:
    print("| Examples | Fit, s | A request, ms | In a batch, ms |\n|--:|--:|--:|--:|")
    train, val = splits("clinc150", folder)
    texts = [text for text, _ in requests(val)][:: len(val) // TIMED_REQUESTS]
    open_model(DEFAULT_MODEL)

    def timed(work: Callable[..., object], *arguments: object, **options: object) -> tuple:
        start = clock()
        result = work(*arguments, **options)
        return clock() - start, result

    for table in (drawn(train, 10, seed=0), train):
        fit, router = timed(mf.Router.fit, table, encoder=True)
        one = statistics.median(timed(router.route, text)[0] for text in texts)
        batch = timed(router.route_many, texts)[0] / len(texts)
        print(f"| {len(table):,} | {fit:.1f} | {one * 1e3:.1f} | {batch * 1e3:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["accuracy", "latency"])
    parser.add_argument("--data", type=Path, default=REAL_REQUESTS)
    parser.add_argument("--draws", type=int, default=5, help="random samples of each size")
    parser.add_argument("--vectors", type=Path, help="an .npz file to keep them in between runs")
    parser.add_argument("--cpu-time", action="store_true", help="in place of the time on the clock")
    given = parser.parse_args()
    if given.table == "accuracy":
        model = Remembering(given.vectors)
        with patch("markov_fast.router.encoder.open_model", lambda _: model):
            accuracy(given.data, given.draws, model)
    else:
        latency(given.data, time.process_time if given.cpu_time else time.perf_counter)
