"""Tool-to-tool counts from a folder of sessions."""

from __future__ import annotations

import mmap
import multiprocessing
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import polars as pl

from benches.peers.common import (
    THREADS,
    Array,
)
from benches.peers.with_duckdb import duckdb_connect
from benches.spec import (
    TOOLS,
)

# Quotes inside JSON strings are escaped, so this cannot occur within a tool result's text.
MARKER = b'"tool_use"'


def session_result(pairs: Iterable[tuple[str | None, str, int]], argument_bytes: int) -> Array:
    counts = np.zeros((len(TOOLS) + 1, len(TOOLS) + 1), np.int64)
    for source, target, n in pairs:
        counts[len(TOOLS) if source is None else TOOLS.index(source), TOOLS.index(target)] += n
    return np.append(counts.ravel(), argument_bytes)


def session_lines(path: Path, prefilter: str) -> Iterator[bytes]:
    """Yield the lines holding MARKER, or those whose head shows no user role."""
    with path.open("rb", buffering=1 << 18) as file:
        if prefilter == "head":
            yield from (line for line in file if line.find(b'"role":"user"', 0, 512) < 0)
        else:
            with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                end = 0
                while (hit := data.find(MARKER, end)) >= 0:
                    end = data.find(b"\n", hit) + 1 or len(data)
                    yield data[data.rfind(b"\n", 0, hit) + 1 : end]


def parse_sessions(paths: Sequence[Path], prefilter: str) -> Array:
    pairs: Counter[tuple[str | None, str]] = Counter()
    size = 0
    for path in paths:
        previous = None
        for line in session_lines(path, prefilter):
            record = orjson.loads(line)
            if record["type"] != "assistant":
                continue
            for block in record["message"]["content"]:
                if block["type"] == "tool_use":
                    given = block["input"]
                    text = given.get("command") or given.get("file_path") or given["query"]
                    size += len(text.encode())
                    pairs[previous, block["name"]] += 1
                    previous = block["name"]
    return session_result(((a, b, n) for (a, b), n in pairs.items()), size)


def orjson_sessions(folder: Path, prefilter: str) -> Array:
    paths = sorted(folder.glob("*.jsonl"))
    shares = [(paths[i::THREADS], prefilter) for i in range(THREADS)]
    with multiprocessing.get_context("fork").Pool(THREADS) as workers:
        return np.asarray(np.sum(workers.starmap(parse_sessions, shares), axis=0))


def duckdb_sessions(folder: Path) -> Array:
    block = (
        "STRUCT(type VARCHAR, name VARCHAR,"
        " input STRUCT(command VARCHAR, file_path VARCHAR, query VARCHAR))"
    )
    query = f"""
        WITH blocks AS (
            SELECT sessionId, timestamp, unnest(message.content) AS b
            FROM read_json(?, format = 'newline_delimited', ignore_errors = true, columns = {{
                sessionId: 'VARCHAR', timestamp: 'VARCHAR', message: 'STRUCT(content {block}[])'}})
        ), calls AS (
            SELECT lag(b.name) OVER (PARTITION BY sessionId ORDER BY timestamp), b.name,
                   strlen(coalesce(b.input.command, b.input.file_path, b.input.query)) AS size
            FROM blocks WHERE b.type = 'tool_use')
        SELECT * EXCLUDE (size), count(*), sum(size) FROM calls GROUP BY ALL
    """
    rows = duckdb_connect().execute(query, [f"{folder}/*.jsonl"]).fetchall()
    return session_result((row[:3] for row in rows), sum(row[3] for row in rows))


def polars_sessions(folder: Path, prefilter: bool) -> Array:

    keys = ("command", "file_path", "query")
    arguments = pl.Struct(dict.fromkeys(keys, pl.String))
    block = pl.Struct({"type": pl.String, "name": pl.String, "input": arguments})
    schema: Any = {"sessionId": pl.String, "message": pl.Struct({"content": pl.List(block)})}
    files = f"{folder}/*.jsonl"
    if prefilter:
        line = pl.col("line")
        lines = pl.scan_lines(files, name="line").filter(
            line.str.contains(MARKER.decode(), literal=True)
        )
        records = lines.select(line.str.json_decode(pl.Struct(schema))).unnest("line")
    else:
        records = pl.scan_ndjson(files, schema=schema, ignore_errors=True)
    calls = records.unnest("message").explode("content").unnest("content")
    rows = (
        calls.filter(pl.col("type") == "tool_use")
        .unnest("input")
        .with_columns(source=pl.col("name").shift(1).over("sessionId"))
        .group_by("source", "name")
        .agg(pl.len(), pl.coalesce(keys).str.len_bytes().sum())
        .collect(engine="streaming")
        .rows()
    )
    return session_result((row[:3] for row in rows), sum(row[3] for row in rows))
