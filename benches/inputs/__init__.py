"""Seeded generators of simulated inputs.

Each also writes the exact answer (`*.truth.npy`), taken from the sampled states and not from the
file, so that implementations are checked against the source.
"""
