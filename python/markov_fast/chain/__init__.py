"""Absorbing chains, and the counts that they are fitted to."""

from markov_fast.chain.chain import Chain

__all__ = ["Chain"]
