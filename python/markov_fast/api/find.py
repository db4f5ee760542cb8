"""`find`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from markov_fast.analysis.find import Query, match_table, search
from markov_fast.archive import Archive
from markov_fast.archive.conditions import Filter
from markov_fast.archive.loading import LoadOptions, as_archive
from markov_fast.archive.sources import Source
from markov_fast.archive.view import View
from markov_fast.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa


def find(
    source: Source | Archive,
    pattern: str | None = None,
    *,
    program: str | None = None,
    input: str | None = None,
    error: str | None = None,
    loop: str | None = None,
    **options: Unpack[LoadOptions],
) -> pa.Table:
    """A row for each episode: `run_id`, `variant`, `task_id`, `first_step` and `last_step`.

    Steps are the main agent's. They count from 1, and both ends are included. Given several things
    to find, it keeps the matches of the pattern, or else the loops, that share a step with the
    rest. Given only a filter, each run that it keeps is an episode.

    Args:
        pattern: A regular expression over the names of states, with `.` for any state and `!` for a
            call that failed, as in `"TEST! (READ|SEARCH)* EDIT TEST!"`.
        program: What a call runs, exactly as in `events()`, such as `"git diff"`.
        input: A regular expression to search for in a call's input.
        error: A regular expression to search for in a call's error signature.
        loop: `productive`, `diagnostic`, `friction`, `degenerate` or `failure`.
        options: Those of `load`.
    """
    query = Query(pattern, loop, program, input, error)
    if not (query or Filter.of(options.get("where"), options.get("since"), options.get("until"))):
        raise InputError("say what to find: a pattern, program, input, error or loop, or a filter.")
    view = View(as_archive(source, **options))
    return match_table(view, search(view, query))
