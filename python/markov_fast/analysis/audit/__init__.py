"""Whether the experiment itself is sound."""
