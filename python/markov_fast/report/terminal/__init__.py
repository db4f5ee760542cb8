"""Results in a terminal, at most 100 columns wide."""
