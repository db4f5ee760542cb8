"""Metrics, comparisons and diagnoses of an archive."""
