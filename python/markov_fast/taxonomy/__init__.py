"""Taxonomies: what gives each tool call a behavioural state."""

from markov_fast.taxonomy._definition import Rule
from markov_fast.taxonomy._taxonomy import Explanation, Taxonomy
from markov_fast.taxonomy._taxonomy import TaxonomyLike as TaxonomyLike
from markov_fast.taxonomy._taxonomy import for_states as for_states
from markov_fast.taxonomy._taxonomy import resolve as resolve

__all__ = ["Explanation", "Rule", "Taxonomy"]
