"""One variant against another. docs/comparing.md gives the methods."""
