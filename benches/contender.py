"""Runs one implementation in a process of its own, away from others' threads and memory."""

import multiprocessing
import pkgutil
import re
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

# Loaded on first use by PyArrow and by us, which would otherwise count as the work's memory.
LATE_IMPORTS = ("pandas", "pyarrow.compute", "pyarrow.parquet")


class Call:
    """A function under `benches`, as "module:name", and its options. Imported where it runs."""

    def __init__(self, function: str, **options: Any) -> None:
        self.function, self.options = function, options

    def resolve(self) -> Any:
        return pkgutil.resolve_name(f"benches.{self.function}")


def _serve(pipe: Connection, call: Call, arguments: tuple[Any, ...]) -> None:
    try:
        function, answer = call.resolve(), None
        for module in LATE_IMPORTS:
            import_module(module)
        pipe.send(None)
        while (request := pipe.recv()) != "stop":
            if request == "run":
                answer = function(*arguments, **call.options)
            pipe.send(answer if request == "answer" else None)
    except Exception:
        pipe.send(RuntimeError(traceback.format_exc()))


class Contender:
    def __init__(self, pipe: Connection, process_id: int | None) -> None:
        self._pipe, self._status = pipe, Path(f"/proc/{process_id}/status")
        self._receive()

    def run(self) -> None:
        self._pipe.send("run")
        self._receive()

    def run_watching_heap(self) -> float | None:
        """Run, and give the most that the heap grew, in MB, sampled every millisecond on Linux."""
        if not self._status.exists():
            return self.run()
        before = peak = self._heap_mb()
        self._pipe.send("run")
        while not self._pipe.poll():
            peak = max(peak, self._heap_mb())
            time.sleep(0.001)
        self._receive()
        return peak - before

    def answer(self) -> Any:
        self._pipe.send("answer")
        return self._receive()

    def _heap_mb(self) -> float:
        found = re.search(r"RssAnon:\s+(\d+)", self._status.read_text())
        return int(found[1]) * 1024 / 1e6 if found else 0.0

    def _receive(self) -> Any:
        reply = self._pipe.recv()
        if isinstance(reply, RuntimeError):
            raise reply
        return reply


@contextmanager
def started(call: Call, *arguments: Any) -> Iterator[Contender]:
    context = multiprocessing.get_context("spawn")
    near, far = context.Pipe()
    process = context.Process(target=_serve, args=(far, call, arguments))
    process.start()
    far.close()
    try:
        yield Contender(near, process.pid)
        near.send("stop")
        process.join(5)
    finally:
        process.kill()
        process.join()
