"""Finds a sentence model's files: in a folder, in Hugging Face's cache, or on its hub."""

import os
from contextlib import suppress
from pathlib import Path

from markov_fast import _progress
from markov_fast._files import expanded

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
_GRAPHS = ("onnx/model.onnx", "model.onnx")
# Data only: nothing of a model's that could run is ever fetched.
_FETCHED = [TOKENIZER, POOLING, *_GRAPHS, *(f"{graph}_data" for graph in _GRAPHS)]


def identify(model: str | os.PathLike[str]) -> str:
    """A name as it is, and a folder by its whole path, so that a saved router finds it again."""
    is_name = isinstance(model, str) and not model.startswith((".", "~"))
    if is_name and not os.path.exists(model):  # noqa: PTH110 (never raises)
        return str(model)
    return str(expanded(model).absolute())


def graph_in(folder: Path) -> Path:
    graph = next((folder / it for it in _GRAPHS if (folder / it).is_file()), None)
    if graph is None or not (folder / TOKENIZER).is_file():
        raise FileNotFoundError(f"it needs {TOKENIZER}, and {' or '.join(_GRAPHS)}")
    return graph


def folder_of(model: str) -> Path:
    """A model that is in the cache needs no network."""
    if Path(model).is_absolute():
        if not Path(model).is_dir():
            raise FileNotFoundError("there is no such folder")
        return Path(model)
    from huggingface_hub import snapshot_download

    with suppress(OSError):
        cached = Path(snapshot_download(model, allow_patterns=_FETCHED, local_files_only=True))
        graph_in(cached)
        return cached
    # A download draws a bar of its own.
    with _progress.stage(None):
        return Path(snapshot_download(model, allow_patterns=_FETCHED))
