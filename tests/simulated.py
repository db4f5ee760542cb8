"""Writes simulated traces, and reads chosen columns of what they load as."""

import json

import markov_fast as mf


class Loaded:
    """Each method gives a tuple for each row or, for one column, its values."""

    def __init__(self, source):
        self._archive = mf.load(source)

    def events(self, *columns):
        return _rows(self._archive.events(), columns)

    def turns(self, *columns):
        return _rows(self._archive.turns(), columns)

    def runs(self, *columns):
        return _rows(self._archive.runs(), columns)


def load(folder, files):
    """`files` has the records of each file, by its path in `folder`."""
    for name, records in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return Loaded(folder)


def _rows(table, columns):
    rows = [tuple(row.get(column) for column in columns) for row in table.to_pylist()]
    return rows if len(columns) > 1 else [value for (value,) in rows]
