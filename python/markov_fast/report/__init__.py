"""Results formatted for people."""
