"""Absorbing Markov chains for agent traces."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from markov_fast import _core
from markov_fast.errors import (
    ChainError,
    ConvergenceError,
    InputError,
    MarkovError,
    MarkovWarning,
    SourceNotFoundError,
    TaxonomyError,
)

__version__ = _core.VERSION

# Each name is imported on first use, which keeps `import markov_fast` instant.
_HOMES = {
    "Analysis": "analysis.result",
    "Archive": "archive",
    "Chain": "chain",
    "Comparison": "analysis.comparison.result",
    "Comparisons": "analysis.comparison.result",
    "Counts": "chain",
    "Monitor": "analysis.monitor",
    "Router": "router",
    "Rule": "taxonomy",
    "Taxonomy": "taxonomy",
    "analyze": "analysis.analyze",
    "bootstrap_chain": "chain",
    "build_absorbing_chain_from_traces": "archive",
    "compare": "analysis.comparison.compare",
    "convert": "archive.convert",
    "count": "archive",
    "load": "archive",
    "state_intervals": "analysis.state_intervals",
}

__all__ = [
    "Analysis",
    "Archive",
    "Chain",
    "ChainError",
    "Comparison",
    "Comparisons",
    "ConvergenceError",
    "Counts",
    "InputError",
    "MarkovError",
    "MarkovWarning",
    "Monitor",
    "Router",
    "Rule",
    "SourceNotFoundError",
    "Taxonomy",
    "TaxonomyError",
    "analyze",
    "bootstrap_chain",
    "build_absorbing_chain_from_traces",
    "compare",
    "convert",
    "count",
    "load",
    "state_intervals",
]

if TYPE_CHECKING:
    from markov_fast.analysis.analyze import analyze
    from markov_fast.analysis.comparison.compare import compare
    from markov_fast.analysis.comparison.result import Comparison, Comparisons
    from markov_fast.analysis.monitor import Monitor
    from markov_fast.analysis.result import Analysis
    from markov_fast.analysis.state_intervals import state_intervals
    from markov_fast.archive import Archive, build_absorbing_chain_from_traces, count, load
    from markov_fast.archive.convert import convert
    from markov_fast.chain import Chain, Counts, bootstrap_chain
    from markov_fast.router import Router
    from markov_fast.taxonomy import Rule, Taxonomy
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__():
        return sorted({*globals(), *__all__})


if _core.DEBUG_BUILD:
    _import_module("warnings").warn(
        "markov_fast was built without optimisation and is many times slower than a release. "
        "Rebuild it with `maturin develop --release`.",
        MarkovWarning,
        stacklevel=2,
    )
