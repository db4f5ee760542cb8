"""The one way in which the rest of the package sees an archive's runs."""

from markov_fast import _core
from markov_fast.archive.archive import Archive


class View:
    """An archive's runs, with how they were read."""

    def __init__(self, archive: Archive) -> None:
        self.archive, self.states, self.taxonomy = archive, archive.states, archive.taxonomy
        self.reading, self.threads = archive._reading, archive._threads
        self.has_details = archive._core.has_details

    def context_counts(self, order: int) -> "tuple[list[list[int]], _core._Cells]":
        """The chain whose states are the last `order` steps: those that occur, and its cells."""
        return self.archive._core.context_counts(0, order)


def events_of(archive: Archive) -> _core.Table:
    """`archive.events()` as an Arrow stream, for which PyArrow need not be imported."""
    return archive._core.events_table(archive._threads)
