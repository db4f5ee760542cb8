"""Writes simulated traces, and reads columns of the tables that they give."""

import json

import markov_fast as mf


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def at(second):
    return f"2026-01-01T00:{second // 60:02}:{second % 60:02}Z"


def rows(source, table, columns):
    """Tuples of the named columns, or bare values for one. A time is given as `at` takes it."""

    def cell(value):
        return value.minute * 60 + value.second if hasattr(value, "minute") else value

    names, found = columns.split(), getattr(mf.load(source), table)().to_pylist()
    picked = [tuple(cell(row.get(name)) for name in names) for row in found]
    return picked if len(names) > 1 else [value for (value,) in picked]
