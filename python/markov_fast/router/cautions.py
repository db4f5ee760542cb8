"""Warns where something that a router has learned cannot be used."""

import warnings

from markov_fast import _core
from markov_fast.errors import MarkovWarning


def if_overridden(router: _core.Router, classifier: object) -> None:
    if classifier is not None and router.sizes()[0]:
        message = (
            "the classifier reads every text, so what this router learns from texts is never "
            "used. Drop the classifier, or teach the router categories only. To add embeddings to "
            "the word counts, use encoder= instead."
        )
        warnings.warn(message, MarkovWarning, stacklevel=3)


def if_unencoded(router: _core.Router, whose: str) -> None:
    texts, examples = router.sizes()
    if texts and not examples:
        message = (
            f"{whose} learned its {texts:,} text(s) without an encoder, so only their words count. "
            "Fit them again with encoder= to make them examples."
        )
        warnings.warn(message, MarkovWarning, stacklevel=3)
