"""Unspecified: upstream's command line. Running it, or any function of it, raises an error."""

from markov_fast.compat._unspecified import any_function_of, unspecified

__getattr__ = any_function_of("canonical")

if __name__ == "__main__":
    unspecified("canonical")()
