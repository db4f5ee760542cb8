"""Routing requests from counts, with a fallback where they are not enough."""

from markov_fast.router.decision import Candidate, Decision
from markov_fast.router.router import Router

__all__ = ["Candidate", "Decision", "Router"]
