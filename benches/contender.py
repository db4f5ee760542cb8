"""Runs one implementation in a process of its own, away from others' threads and memory."""

import math
import multiprocessing
import os
import re
import resource
import subprocess
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from benches.trials import Call

# Loaded on first use by PyArrow and by us, which would otherwise count as the work's memory.
LATE_IMPORTS = ("pandas", "pyarrow.compute", "pyarrow.parquet")


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _serve(pipe: Connection, call: Call, arguments: tuple[Any, ...]) -> None:
    try:
        function, answer = call.resolve(), None
        for module in LATE_IMPORTS:
            import_module(module)
        pipe.send(None)
        while (request := pipe.recv()) != "stop":
            if request == "answer":
                pipe.send(answer)
                continue
            cpu, began = _cpu_seconds(), time.perf_counter()
            answer = function(*arguments, **dict(call.options))
            pipe.send((time.perf_counter() - began, _cpu_seconds() - cpu))
    except Exception:
        pipe.send(RuntimeError(traceback.format_exc()))


class Contender:
    def __init__(self, pipe: Connection, process_id: int | None) -> None:
        self._pipe, self._status = pipe, Path(f"/proc/{process_id}/status")
        # Wall and CPU seconds of each run, as the process itself timed them.
        self.times: list[tuple[float, float]] = []
        self._receive()

    def run(self) -> None:
        self._pipe.send("run")
        self.times.append(self._receive())

    def run_watching_heap(self) -> float:
        """Run, and give the most that the heap grew, in MB, sampled every millisecond on Linux."""
        if not self._status.exists():
            self.run()
            return math.nan
        before = peak = self._heap_mb()
        self._pipe.send("run")
        while not self._pipe.poll():
            peak = max(peak, self._heap_mb())
            time.sleep(0.001)
        self.times.append(self._receive())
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


@contextmanager
def started_in(python: Path | None, call: Call, *arguments: Any) -> Iterator[Contender]:
    """With that Python's own packages, which `multiprocessing` cannot give. None is this one."""
    hidden = "PYTHONPATH" if python else None
    near, far = multiprocessing.Pipe()
    process = subprocess.Popen(
        [python.absolute() if python else sys.executable, "-m", __name__, str(far.fileno())],
        cwd=Path(__file__).parents[1],
        env={name: value for name, value in os.environ.items() if name != hidden},
        pass_fds=[far.fileno()],
    )
    far.close()
    with near, process:
        try:
            near.send((call, arguments))
            yield Contender(near, process.pid)
        finally:
            process.kill()


if __name__ == "__main__":
    with Connection(int(sys.argv[1])) as to_parent:
        _serve(to_parent, *to_parent.recv())
