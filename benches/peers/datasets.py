"""How often each tool is called in a data set, and nothing else."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import polars as pl

from benches.peers.with_duckdb import duckdb_connect

TAG = "<function=([^>]+)>"


def duckdb_names(path: Path, in_text: bool) -> dict[str, int]:
    if in_text:
        member = "role VARCHAR, content VARCHAR"
        names = f"SELECT regexp_extract(m.content, '{TAG}', 1) AS name FROM messages"
        names += " WHERE m.role = 'assistant'"
    else:
        member = "tool_calls STRUCT(function STRUCT(name VARCHAR))[]"
        names = "SELECT unnest(m.tool_calls).function.name AS name FROM messages"
    source = "read_parquet(?)"
    if path.suffix == ".jsonl":
        columns = f"{{messages: 'STRUCT({member})[]'}}"
        source = f"read_json(?, format = 'newline_delimited', columns = {columns})"
    query = f"""
        WITH messages AS (SELECT unnest(messages) AS m FROM {source})
        SELECT name, count(*) FROM ({names}) GROUP BY name
    """
    return dict(duckdb_connect().execute(query, [str(path)]).fetchall())


def polars_names(path: Path, in_text: bool) -> dict[str, int]:
    calls = pl.List(pl.Struct({"function": pl.Struct({"name": pl.String})}))
    member: Any = {"role": pl.String, "content": pl.String} if in_text else {"tool_calls": calls}
    schema: Any = {"messages": pl.List(pl.Struct(member))}
    if path.suffix == ".jsonl":
        table = pl.scan_ndjson(path, schema=schema)
    elif path.suffix == ".parquet":
        table = pl.scan_parquet(path)
    else:
        table = pl.read_ipc_stream(path, columns=["messages"]).lazy()
    messages = table.select(pl.col("messages").explode()).unnest("messages")
    if in_text:
        replies = messages.filter(pl.col("role") == "assistant")
        names = replies.select(name=pl.col("content").str.extract(TAG))
    else:
        made = pl.col("tool_calls").drop_nulls().explode()
        names = messages.select(made.struct.field("function").struct.field("name"))
    return dict(names.group_by("name").len().collect(engine="streaming").rows())
