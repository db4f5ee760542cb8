"""Reading runs and their events."""

from markov_fast.archive.archive import Archive
from markov_fast.archive.chains import build_absorbing_chain_from_traces
from markov_fast.archive.loading import count, load

__all__ = ["Archive", "build_absorbing_chain_from_traces", "count", "load"]
