"""Columns that describe runs, wherever the source put them."""

from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa

from markov_fast import _core
from markov_fast.archive.archive import Archive
from markov_fast.errors import InputError


def runs_with(archive: Archive, names: Iterable[str]) -> pa.Table:
    """The table of runs, with those of these columns of the events that no run varies in."""
    core = archive._core
    for name in names:
        with suppress(InputError):
            core = _core.with_run_columns(core, [name])
    return pa.table(core.runs_table())
