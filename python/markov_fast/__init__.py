"""Absorbing Markov chains for agent traces."""

from importlib import import_module as _import_module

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
# Importing `typing` for this would slow every call of the hook.
TYPE_CHECKING = False

# Each name is imported on first use, which keeps `import markov_fast` instant.
_HOMES = {
    "analysis.state_intervals": ["state_intervals"],
    "api.analyze": ["Analysis", "analyze"],
    "api.compare": ["Comparison", "Comparisons", "compare"],
    "api.cost": ["Cost", "cost"],
    "api.find": ["find"],
    "api.monitor": ["Monitor"],
    "api.trend": ["Trend", "trend"],
    "archive": ["Archive", "build_absorbing_chain_from_traces", "count", "load"],
    "archive.convert": ["convert"],
    "chain": ["Chain", "Counts", "bootstrap_chain"],
    "router": ["Router"],
    "taxonomy": ["Rule", "Taxonomy"],
}

__all__ = [
    "Analysis",
    "Archive",
    "Chain",
    "ChainError",
    "Comparison",
    "Comparisons",
    "ConvergenceError",
    "Cost",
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
    "Trend",
    "analyze",
    "bootstrap_chain",
    "build_absorbing_chain_from_traces",
    "compare",
    "convert",
    "cost",
    "count",
    "find",
    "load",
    "state_intervals",
    "trend",
]

if TYPE_CHECKING:
    from markov_fast.analysis.state_intervals import state_intervals
    from markov_fast.api.analyze import Analysis, analyze
    from markov_fast.api.compare import Comparison, Comparisons, compare
    from markov_fast.api.cost import Cost, cost
    from markov_fast.api.find import find
    from markov_fast.api.monitor import Monitor
    from markov_fast.api.trend import Trend, trend
    from markov_fast.archive import Archive, build_absorbing_chain_from_traces, count, load
    from markov_fast.archive.convert import convert
    from markov_fast.chain import Chain, Counts, bootstrap_chain
    from markov_fast.router import Router
    from markov_fast.taxonomy import Rule, Taxonomy
else:

    def __getattr__(name):
        for home in (home for home, names in _HOMES.items() if name in names):
            globals()[name] = value = getattr(_import_module(f"{__name__}.{home}"), name)
            return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


if _core.DEBUG_BUILD:
    _import_module("warnings").warn(
        "markov_fast was built without optimisation and is many times slower than a release. "
        "Rebuild it with `maturin develop --release`.",
        MarkovWarning,
        stacklevel=2,
    )
