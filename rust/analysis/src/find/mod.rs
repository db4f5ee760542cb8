//! Episodes that match a pattern.
