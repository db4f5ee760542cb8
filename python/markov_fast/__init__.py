"""Absorbing Markov chains for agent traces."""

from markov_fast.chain import Chain

__all__ = ["Chain"]
