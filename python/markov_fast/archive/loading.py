"""`load` and `count`."""

from __future__ import annotations

from typing import TypedDict, Unpack

from markov_fast import _core
from markov_fast.archive.archive import Archive
from markov_fast.archive.engines import Engine
from markov_fast.archive.request import Columns, Request, checked_threads, provenance
from markov_fast.archive.sources import Source
from markov_fast.chain import Counts
from markov_fast.errors import InputError
from markov_fast.taxonomy import TaxonomyLike


class LoadOptions(TypedDict, total=False):
    """The options of `load`, which every function that takes a source passes on."""

    runs: Source | None
    taxonomy: TaxonomyLike | None
    columns: Columns | None
    by: str | None
    details: bool
    threads: int | None
    strict: bool
    engine: Engine | None


def load(
    source: Source,
    *,
    runs: Source | None = None,
    taxonomy: TaxonomyLike | None = None,
    columns: Columns | None = None,
    by: str | None = "variant",
    details: bool = True,
    threads: int | None = None,
    strict: bool = False,
    engine: Engine | None = None,
) -> Archive:
    """Reads runs and classifies their calls.

    Args:
        source: A path, glob or folder; a table with the Arrow stream interface; a list of those;
            an iterable of dicts, one a call; or `{variant: source}`.
        runs: A table with a row for each run, which gives verdicts and other facts.
        taxonomy: A `Taxonomy`, a built-in one's name, a TOML path or a function of
            `(tool, input)`. By default a `state` column is used as it is, or else `coding`.
        columns: Your name for any column that is not recognised, as in `{"run_id": "trace"}`.
            None leaves a column unread.
        by: The column whose values are compared as variants. None pools all runs.
        details: Whether to keep call text, source positions and your own columns of events.
        threads: How many to use. The default is every core.
        strict: Whether a file or row that has to be skipped is an error, and not a warning.
        engine: `"ray"` or a `concurrent.futures.Executor`, whose workers then read and classify
            the files. The result is the same.
    """
    request = Request.of(source, runs, taxonomy, columns, by, threads, strict)
    return _read(request.on(engine), details, own_columns=True)


def _read(request: Request, details: bool, *, own_columns: bool) -> Archive:
    core, account = _core.load(request, bool(details), own_columns)
    reading = request.reading(account, core.states, core.variants)
    return Archive(core, request.taxonomy_of(core.states, reading), reading, request.threads)


def count(
    source: Source | Archive,
    *,
    runs: Source | None = None,
    taxonomy: TaxonomyLike | None = None,
    columns: Columns | None = None,
    by: str | None = "variant",
    threads: int | None = None,
    strict: bool = False,
    engine: Engine | None = None,
) -> Counts:
    """Counts transitions, keeping no events while each run arrives in order. See `load`."""
    if isinstance(source, Archive):
        archive = as_archive(
            source, runs=runs, taxonomy=taxonomy, columns=columns, threads=threads, strict=strict
        )
        return (archive if by == "variant" else archive._regrouped(by)).counts()
    request = Request.of(source, runs, taxonomy, columns, by, threads, strict)
    arrays, account = _core.count(request.on(engine))
    reading = request.reading(account, arrays[0], [name for name, _ in arrays[1]])
    return Counts._from_core(arrays, provenance(request.taxonomy_of(arrays[0], reading), reading))


def as_archive(source: Source | Archive, **options: Unpack[LoadOptions]) -> Archive:
    """Loads a source for analysis, which has no use for the user's own columns of events.

    Of an archive, only the grouping and the thread count can be changed.
    """
    if unknown := sorted(options.keys() - LoadOptions.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    if not isinstance(source, Archive):
        request = Request.of(
            source,
            options.get("runs"),
            options.get("taxonomy"),
            options.get("columns"),
            options.get("by", "variant"),
            options.get("threads"),
            options.get("strict", False),
        ).on(options.get("engine"))
        return _read(request, options.get("details", True), own_columns=False)
    for option in ("runs", "taxonomy", "columns"):
        if options.get(option) is not None:
            raise InputError(f"{option}= cannot change an archive. Give it to load() instead.")
    if options.get("strict"):
        source._reading.require_whole()
    archive = source._regrouped(options["by"]) if "by" in options else source
    threads = checked_threads(options.get("threads"))
    if threads is None:
        return archive
    return Archive(archive._core, archive._taxonomy, archive._reading, threads)
