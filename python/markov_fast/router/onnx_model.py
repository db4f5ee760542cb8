"""A sentence model in ONNX form, from Hugging Face or from a folder.

A text's vector is the mean over its first 256 tokens, or the first token's where
`1_Pooling/config.json` says so.
"""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from markov_fast._sanitize import printable, shortened
from markov_fast.errors import InputError, MissingExtraError
from markov_fast.router.model_files import POOLING, TOKENIZER, folder_of, graph_in

_MOST_TOKENS = 256
_BATCH_TOKENS = 1024
_MOST_THREADS = 16


class OnnxModel:
    """Maps texts to vectors. A graph and a vocabulary are data, so no code of the model's runs."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        graph = graph_in(folder)
        tokenizer = Tokenizer.from_file(folder / TOKENIZER)
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        pooling = json.loads(path.read_bytes()) if (path := folder / POOLING).is_file() else {}
        self._reads_first_token = bool(pooling.get("pooling_mode_cls_token"))
        options = onnxruntime.SessionOptions()
        # Batches run side by side instead: a pool of the model's own would spin between requests.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [it.name for it in self._session.get_inputs()]
        self(["A graph of another kind fails here, and not at the first request."])

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        tokens = [list(self._tokenizer.encode(text).ids) or [0] for text in texts]
        by_length: dict[int, list[int]] = {}
        for at, ids in enumerate(tokens):
            by_length.setdefault(len(ids), []).append(at)
        # Texts of one length need no padding, so a vector never depends on its neighbours.
        batches = [
            rows[start : start + _BATCH_TOKENS // length]
            for length, rows in by_length.items()
            for start in range(0, len(rows), _BATCH_TOKENS // length)
        ]
        inputs = [[tokens[at] for at in batch] for batch in batches]
        if len(inputs) == 1:
            return self._run(inputs[0])
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            vectors = np.concatenate(list(pool.map(self._run, inputs)))
        return vectors[np.argsort(np.concatenate(batches))]

    def _run(self, tokens: list[list[int]]) -> NDArray[np.float32]:
        ids = np.array(tokens, np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        feed = {name: known.get(name, np.zeros_like(ids)) for name in self._inputs}
        states: NDArray[np.float32] = self._session.run(None, feed)[0]
        if states.ndim == 2:
            return states
        return states[:, 0] if self._reads_first_token else states.mean(axis=1)


_opened = lru_cache(maxsize=4)(OnnxModel)


def open_model(model: str) -> OnnxModel:
    """Routers that name one model share it."""
    try:
        import onnxruntime  # noqa: F401 (before any download)
        from tokenizers import Truncation  # noqa: F401

        return _opened(folder_of(model))
    except ImportError as error:
        raise MissingExtraError(
            f"an encoder's model needs the extra: pip install '.[embed]' in your clone ({error})"
        ) from error
    except Exception as error:  # The three libraries' errors have no other base in common.
        cause = shortened(" ".join(str(error).split()), 300).rstrip(".")
        raise InputError(
            printable(
                f"the encoder {model!r} cannot be had: {cause}. Give the name of a sentence model "
                "in ONNX form on Hugging Face, which needs the network once, or its folder."
            )
        ) from error
