"""Absorbing Markov chains for agent traces."""

from markov_fast.chain import Chain
from markov_fast.taxonomy import Rule, Taxonomy

__all__ = ["Chain", "Rule", "Taxonomy"]
