"""`load` and `count`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypedDict, Unpack

from markov_fast import _core
from markov_fast.archive.archive import Archive
from markov_fast.archive.conditions import Filter, Where, needs_prices
from markov_fast.archive.derived import priced
from markov_fast.archive.engines import Engine
from markov_fast.archive.grouping import regrouped
from markov_fast.archive.moments import When
from markov_fast.archive.price_file import PriceList
from markov_fast.archive.prices import Prices
from markov_fast.archive.request import (
    By,
    Columns,
    Request,
    checked_grouping,
    checked_threads,
    crossed_names,
    log,
    provenance,
)
from markov_fast.archive.sources import Source
from markov_fast.chain import Counts
from markov_fast.errors import InputError
from markov_fast.taxonomy import TaxonomyLike

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Reader = Callable[[Request], tuple[_core.Archive, _core._Account]]


class LoadOptions(TypedDict, total=False):
    """The options of `load`, which every function that takes a source passes on."""

    runs: Source | None
    taxonomy: TaxonomyLike | None
    columns: Columns | None
    by: By | None
    where: Where | None
    since: When | None
    until: When | None
    prices: PriceList | None
    details: bool
    threads: int | None
    strict: bool
    engine: Engine | None


def load(
    source: Source | Archive,
    *,
    runs: Source | None = None,
    taxonomy: TaxonomyLike | None = None,
    columns: Columns | None = None,
    by: By | None = "variant",
    where: Where | None = None,
    since: When | None = None,
    until: When | None = None,
    prices: PriceList | None = None,
    details: bool = True,
    threads: int | None = None,
    strict: bool = False,
    engine: Engine | None = None,
) -> Archive:
    """Reads runs and classifies their calls.

    Args:
        source: A path, glob or folder; a table with the Arrow stream interface; a list of those;
            an iterable of dicts, one a call; or `{variant: source}`. Also an archive, to filter or
            regroup it.
        runs: A table with a row for each run, which gives verdicts and other facts.
        taxonomy: A `Taxonomy`, a built-in one's name, a TOML path or a function of
            `(tool, input)`. By default a `state` column is used as it is, or else `coding`.
        columns: Your name for any column that is not recognised, as in `{"run_id": "trace"}`.
            None leaves a column unread.
        by: The column whose values are compared as variants, or a list of columns to cross.
            None pools all runs.
        where: Keeps the runs that meet a condition on a column of `runs()`, such as
            `"passed=false"`, `"steps>50"`, `"model~opus"` or a `pyarrow.compute` expression, or
            that meet all of a list.
        since: Keeps the runs that started on or after a date or time, or within a span back from
            now, such as `"7d"`.
        until: Likewise, on or before. A date includes its day, in UTC.
        prices: A TOML or JSON file, or a dict, with dollars for a million tokens, as in
            `{"my-model": {"input": 3, "output": 15}}`. They win over the bundled prices.
        details: Whether to keep call text, source positions and your own columns of events.
        threads: How many to use. The default is every core.
        strict: Whether a file or row that has to be skipped is an error, and not a warning.
        engine: `"ray"` or a `concurrent.futures.Executor`, whose workers then read and classify
            the files. The result is the same.
    """
    options = LoadOptions(runs=runs, taxonomy=taxonomy, columns=columns, threads=threads)
    options |= LoadOptions(where=where, since=since, until=until, prices=prices)
    options |= LoadOptions(details=details, strict=strict, engine=engine) | _grouping(by)
    if isinstance(source, Archive):
        return as_archive(source, **options)
    return _read(source, options, own_columns=True)


def count(
    source: Source | Archive,
    *,
    runs: Source | None = None,
    taxonomy: TaxonomyLike | None = None,
    columns: Columns | None = None,
    by: By | None = "variant",
    where: Where | None = None,
    since: When | None = None,
    until: When | None = None,
    threads: int | None = None,
    strict: bool = False,
    engine: Engine | None = None,
) -> Counts:
    """Counts transitions, keeping no events while each run arrives in order. See `load`."""
    filter, by = Filter.of(where, since, until), checked_grouping(by)
    # An estimate is made of a run's turns, which only a load keeps.
    if isinstance(source, Archive) or needs_prices([*filter.columns, *crossed_names(by)]):
        options = LoadOptions(runs=runs, taxonomy=taxonomy, columns=columns, threads=threads)
        options |= LoadOptions(where=where, since=since, until=until, strict=strict, engine=engine)
        return as_archive(source, **(options | _grouping(by))).counts()
    request = Request.of(source, runs, taxonomy, columns, by, threads, strict, filter.columns)

    def choose(
        core: _core.Archive, account: _core._Account
    ) -> tuple[NDArray[np.uint32], _core.Archive]:
        import numpy as np

        whole = Archive(core, None, request.quiet_reading(account, (), ()), request.threads)
        rows, kept = _chosen(whole, request.crossing, filter, account["event_columns"])
        return np.arange(core.size[0], dtype=np.uint32) if rows is None else rows, kept._core

    arrays, account = _core.count(request.on(engine), choose if filter or request.asked else None)
    reading = request.reading(account, arrays[0], [name for name, _ in arrays[1]])
    return Counts._from_core(arrays, provenance(request.taxonomy_of(arrays[0], reading), reading))


def as_archive(source: Source | Archive, **options: Unpack[LoadOptions]) -> Archive:
    """Loads a source for analysis, which has no use for the user's own columns of events.

    Of an archive, only the runs, the grouping, the prices and the thread count can be changed.
    """
    _check_names(options)
    if not isinstance(source, Archive):
        return _read(source, options, own_columns=False)
    for option in ("runs", "taxonomy", "columns"):
        if options.get(option) is not None:
            raise InputError(f"{option}= cannot change an archive. Give it to load() instead.")
    if options.get("strict"):
        source._reading.require_whole()
    if (prices := options.get("prices")) is not None:
        source = priced(source, Prices.of(prices))
    archive = regrouped(source, options["by"]) if "by" in options else source
    _, archive = _chosen(archive, None, _filter(options))
    threads = checked_threads(options.get("threads"))
    if threads is None:
        return archive
    return Archive(archive._core, archive._taxonomy, archive._reading, threads, archive._prices)


def load_by(read: Reader, source: Source, options: LoadOptions) -> Archive:
    """As `load`, with `read` in the core's place if every run is wanted, with its details."""
    _check_names(options)
    is_whole = options.get("details", True) and not _filter(options)
    return _read(source, options, own_columns=True, read=read if is_whole else None)


def kept_note(archive: Archive) -> str | None:
    """How many runs a filter kept, if one was applied."""
    return archive._reading.kept


def _check_names(options: LoadOptions) -> None:
    if unknown := sorted(options.keys() - LoadOptions.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")


def _grouping(by: By | None) -> LoadOptions:
    """An archive keeps its grouping unless another is named."""
    return LoadOptions() if by == "variant" else LoadOptions(by=by)


def _filter(options: LoadOptions) -> Filter:
    return Filter.of(options.get("where"), options.get("since"), options.get("until"))


def _read(
    source: Source, options: LoadOptions, *, own_columns: bool, read: Reader | None = None
) -> Archive:
    filter, prices = _filter(options), Prices.of(options.get("prices"))
    request = Request.of(
        source,
        options.get("runs"),
        options.get("taxonomy"),
        options.get("columns"),
        options.get("by", "variant"),
        options.get("threads"),
        options.get("strict", False),
        filter.columns,
    ).on(options.get("engine"))
    details = bool(options.get("details", True))
    core, account = read(request) if read else _core.load(request, details, own_columns)
    reading = request.reading(account, core.states, core.variants)
    whole = Archive(core, request.taxonomy_of(core.states, reading), reading, request.threads)
    return _chosen(priced(whole, prices), request.crossing, filter, account["event_columns"])[1]


def _chosen(
    archive: Archive, crossing: By | None, filter: Filter, event_columns: Sequence[str] = ()
) -> tuple[NDArray[np.uint32] | None, Archive]:
    """The rows that are kept, or None for all, and the archive of them in its groups."""
    if crossing:
        archive = regrouped(archive, crossing, event_columns)
    if not filter:
        return None, archive
    from markov_fast.archive.selection import selected

    rows, kept = selected(archive, filter, event_columns)
    log(kept.notes[-1:])
    return rows, kept
