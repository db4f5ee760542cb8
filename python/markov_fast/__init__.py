"""Absorbing Markov chains for agent traces."""
