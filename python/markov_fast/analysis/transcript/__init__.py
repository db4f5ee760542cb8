"""One run, call by call."""
