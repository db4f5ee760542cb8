"""One archive made from another."""

from dataclasses import replace
from typing import Any

from markov_fast import _core
from markov_fast.archive.archive import Archive
from markov_fast.archive.prices import Prices


def derived(archive: Archive, core: _core.Archive, **reading: Any) -> Archive:
    """Of other runs or groups, and with these changes to the account of its reading."""
    changed = replace(archive._reading, **reading)
    return Archive(core, archive._taxonomy, changed, archive._threads, archive._prices)


def priced(archive: Archive, prices: Prices) -> Archive:
    """With these prices, whose file is then named in the commands that open its runs."""
    origin = archive._reading.origin
    options = [option for option in origin.options if option[0] != "prices"]
    options += [("prices", prices.file)] if prices.file else []
    reading = replace(archive._reading, origin=replace(origin, options=tuple(options)))
    return Archive(archive._core, archive._taxonomy, reading, archive._threads, prices)
