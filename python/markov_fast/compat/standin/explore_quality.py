"""Unspecified: any function can be imported from here, and raises an error when called."""

from markov_fast.compat._unspecified import any_function_of

__getattr__ = any_function_of("explore_quality")
