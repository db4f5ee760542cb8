"""Python finds the compiled core before this file, which gives it a place in the import graph."""

raise ImportError("markov_fast's core has not been built. Run `make develop`.")
