//! Faults of the experiment itself, and why runs failed.
