"""Absorbing chains, and the counts that they are fitted to."""

from markov_fast.chain.bootstrap import bootstrap_chain
from markov_fast.chain.chain import Chain
from markov_fast.chain.counts import Counts

__all__ = ["Chain", "Counts", "bootstrap_chain"]
