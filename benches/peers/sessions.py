"""Tool-to-tool counts, and each tool's failures, from a folder of sessions."""

from __future__ import annotations

import mmap
import multiprocessing
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import polars as pl

from benches.peers.common import THREADS, Array
from benches.peers.with_duckdb import duckdb_connect
from benches.spec import session_result

# Quotes inside JSON strings are escaped, so these cannot occur within a tool result's text.
CALL, FAILED, USER = b'"tool_use"', b'"is_error":true', b'"role":"user"'


def marked_lines(path: Path) -> Iterator[bytes]:
    """Search the whole file for calls, and then again for failures."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        for marker in (CALL, FAILED):
            end = 0
            while (hit := data.find(marker, end)) >= 0:
                end = data.find(b"\n", hit) + 1 or len(data)
                yield data[data.rfind(b"\n", 0, hit) + 1 : end]


def lines_by_role(path: Path) -> Iterator[bytes]:
    """Search each line once, for the marker that its role allows."""
    with path.open("rb", buffering=1 << 18) as file:
        for line in file:
            if (CALL if line.find(USER, 0, 512) < 0 else FAILED) in line:
                yield line


def parse_sessions(paths: Sequence[Path], by_role: bool) -> Array:
    pairs: Counter[tuple[str | None, str]] = Counter()
    failures: Counter[str] = Counter()
    size = 0
    for path in paths:
        previous, tools = None, {}
        for line in lines_by_role(path) if by_role else marked_lines(path):
            for block in orjson.loads(line)["message"]["content"]:
                if block["type"] == "tool_use":
                    given = block["input"]
                    text = given.get("command") or given.get("file_path") or ""
                    size += len(text.encode())
                    pairs[previous, block["name"]] += 1
                    previous = tools[block["id"]] = block["name"]
                elif block.get("is_error"):
                    failures[tools[block["tool_use_id"]]] += 1
    return session_result(((*pair, n) for pair, n in pairs.items()), failures.items(), size)


def orjson_sessions(folder: Path, by_role: bool) -> Array:
    paths = sorted(folder.glob("*.jsonl"))
    shares = [(paths[i::THREADS], by_role) for i in range(THREADS)]
    with multiprocessing.get_context("fork").Pool(THREADS) as workers:
        return np.asarray(np.sum(workers.starmap(parse_sessions, shares), axis=0))


def from_groups(rows: Sequence[tuple[Any, ...]]) -> Array:
    """From rows of source, target, calls, failures and bytes."""
    failures = ((row[1], row[3]) for row in rows)
    return session_result((row[:3] for row in rows), failures, sum(row[4] for row in rows))


def duckdb_sessions(folder: Path) -> Array:
    block = (
        "STRUCT(type VARCHAR, id VARCHAR, name VARCHAR, tool_use_id VARCHAR, is_error BOOLEAN,"
        " input STRUCT(command VARCHAR, file_path VARCHAR))"
    )
    query = f"""
        WITH blocks AS MATERIALIZED (
            SELECT sessionId, timestamp, unnest(message.content) AS b
            FROM read_json(?, format = 'newline_delimited', ignore_errors = true, columns = {{
                sessionId: 'VARCHAR', timestamp: 'VARCHAR', message: 'STRUCT(content {block}[])'}})
        ), calls AS (
            SELECT lag(b.name) OVER (PARTITION BY sessionId ORDER BY timestamp) AS source,
                   b.name AS target, b.id AS id,
                   strlen(coalesce(b.input.command, b.input.file_path, '')) AS size
            FROM blocks WHERE b.type = 'tool_use'
        ), failures AS (SELECT b.tool_use_id AS failed FROM blocks WHERE b.is_error)
        SELECT source, target, count(*), count(failed), sum(size)
        FROM calls LEFT JOIN failures ON id = failed GROUP BY ALL
    """
    return from_groups(duckdb_connect().execute(query, [f"{folder}/*.jsonl"]).fetchall())


def polars_sessions(folder: Path, prefilter: bool) -> Array:
    keys = ("command", "file_path")
    fields: Any = dict.fromkeys(("type", "id", "name", "tool_use_id"), pl.String)
    fields |= {"is_error": pl.Boolean, "input": pl.Struct(dict.fromkeys(keys, pl.String))}
    message = pl.Struct({"content": pl.List(pl.Struct(fields))})
    schema: Any = {"sessionId": pl.String, "message": message}
    files = f"{folder}/*.jsonl"
    if prefilter:
        line = pl.col("line")
        marked = line.str.contains(f"{CALL.decode()}|{FAILED.decode()}")
        lines = pl.scan_lines(files, name="line").filter(marked)
        records = lines.select(line.str.json_decode(pl.Struct(schema))).unnest("line")
    else:
        records = pl.scan_ndjson(files, schema=schema, ignore_errors=True)
    blocks = records.unnest("message").explode("content").unnest("content")
    blocks = blocks.collect(engine="streaming")
    failed = blocks.filter("is_error")["tool_use_id"].implode()
    return from_groups(
        blocks.filter(pl.col("type") == "tool_use")
        .unnest("input")
        .with_columns(source=pl.col("name").shift(1).over("sessionId"))
        .with_columns(pl.col("id").is_in(failed), size=pl.coalesce(keys).str.len_bytes())
        .group_by("source", "name")
        .agg(pl.len(), pl.sum("id"), pl.sum("size"))
        .rows()
    )
