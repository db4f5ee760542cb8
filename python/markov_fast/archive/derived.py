"""One archive made from another."""

from dataclasses import replace
from typing import Any

from markov_fast import _core
from markov_fast.archive.archive import Archive


def derived(archive: Archive, core: _core.Archive, **reading: Any) -> Archive:
    """Of other runs or groups, and with these changes to the account of its reading."""
    changed = replace(archive._reading, **reading)
    return Archive(core, archive._taxonomy, changed, archive._threads)
