//! Findings that name an error, a tool or a routine.
