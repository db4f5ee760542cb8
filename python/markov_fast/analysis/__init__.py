"""Metrics, comparisons and diagnoses of a view of runs: facts, which `report` words."""
