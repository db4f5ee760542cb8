//! Tables whose rows are long and nested, read a few rows and only some members at a time.
