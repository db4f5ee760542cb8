"""Ray and executors, which carry the core's tasks to workers and their answers back."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from markov_fast import _core
from markov_fast.archive.stores import Store
from markov_fast.errors import InputError, MarkovError, MissingExtraError
from markov_fast.taxonomy import Taxonomy

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Engine: TypeAlias = "Literal['ray'] | Executor"

# The core looks for Ctrl-C and shows progress between waits.
_WAIT_SECONDS = 0.05
_CONNECT_SECONDS = 10
# For an executor that does not tell its size.
_USUAL_SLOTS = 32


@dataclass(frozen=True)
class Briefing:
    """What a worker needs besides its task."""

    taxonomy: Taxonomy
    stores: dict[str, Store]
    """By bucket."""

    def read(self, name: str, start: int, end: int) -> bytes:
        """As `Store.read`, which is all that a worker asks of a store."""
        store = next(store for base, store in self.stores.items() if name.startswith(f"{base}/"))
        return store.read(name, start, end)


@dataclass(frozen=True)
class Pending:
    """A task that was submitted."""

    poll: Callable[[], bytes | MarkovError | None]
    cancel: Callable[[], object]

    def answer(self) -> bytes | None:
        with _engine_faults():
            answer = self.poll()
        if isinstance(answer, MarkovError):
            raise answer
        return answer


@dataclass(frozen=True)
class Dispatcher:
    """An engine as the core sees it."""

    slots: int
    start: Callable[[bytes], Pending]
    exchange: Callable[[int], Exchange] | None = None
    """Opens one for so many shares, if workers can pass bytes to each other."""

    def submit(self, task: bytes) -> Pending:
        with _engine_faults():
            return self.start(task)


class Exchange:
    """Ray's workers pass bundles through its object store. The driver has only references."""

    def __init__(self, ray: Any, remote: Any, briefing: object, shares: int) -> None:
        self._ray, self._remote, self._briefing = ray, remote, briefing
        self._by_share: list[list[object]] = [[] for _ in range(shares)]

    def scatter(self, task: bytes) -> Pending:
        shares = len(self._by_share)
        with _engine_faults():
            remote = self._remote.options(num_returns=1 + shares)
            answer, *bundles = remote.remote(task, self._briefing, shares=shares)
        for share, bundle in zip(self._by_share, bundles, strict=True):
            share.append(bundle)
        return _pending_on_ray(self._ray, answer)

    def gather(self, task: bytes) -> Pending:
        with _engine_faults():
            answer = self._remote.remote(task, self._briefing, *self._by_share.pop(0))
        return _pending_on_ray(self._ray, answer)


def dispatcher(
    engine: Engine, taxonomy: Taxonomy, stores: Sequence[Store], threads: int | None
) -> Dispatcher:
    from concurrent.futures import Executor

    briefing = Briefing(taxonomy, {store.url.base: store for store in stores})
    if isinstance(engine, Executor):
        slots = getattr(engine, "_max_workers", None) or threads or _USUAL_SLOTS
        return Dispatcher(slots, partial(_start_on_executor, engine, briefing))
    if not isinstance(engine, str) or engine != "ray":
        raise InputError(
            f"engine must be 'ray', a concurrent.futures.Executor or None, not {engine!r}. "
            "For Dask, give client.get_executor()."
        )
    ray = connect_ray()
    with _engine_faults():
        # A cluster that scales on demand may have no worker yet.
        slots = int(ray.cluster_resources().get("CPU", 0)) or _USUAL_SLOTS
        on_ray = ray, ray.remote(work), ray.put(briefing)
        return Dispatcher(slots, partial(_start_on_ray, *on_ray), partial(Exchange, *on_ray))


def connect_ray(address: str | None = None) -> Any:
    """Returns the module. Without an address, Ray looks for a cluster or else starts one here."""
    import logging

    try:
        import ray
    except ImportError:
        raise MissingExtraError(
            "the engine ray needs its extra: pip install '.[ray]' in your clone"
        ) from None
    if ray.is_initialized():
        return ray
    address = address or os.environ.get("RAY_ADDRESS")
    try:
        _knock(address or "")
        ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"cannot use Ray at {address}: {cause}. Give the head node as HOST:PORT."
            if address
            else f"cannot start Ray: {cause}."
        ) from None
    return ray


def work(task: bytes, briefing: Briefing, *handed: bytes, shares: int = 0) -> Any:
    """Runs on a worker. Gives the answer or, for some `shares`, a list of it and their bundles.

    Our errors are returned as the answer, so that no engine wraps or retries them.
    """
    answer: bytes | MarkovError
    try:
        answer, *bundles = _core.work(task, briefing.taxonomy._classifier, briefing, handed)
    except MarkovError as error:
        answer, bundles = error, []
    return [answer, *(bundles or [b""] * shares)] if shares else answer


def _knock(address: str) -> None:
    """Ray itself keeps trying a dead address for many minutes."""
    import socket

    host, _, port = address.removeprefix("ray://").rpartition(":")
    if host and port.isdecimal():
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()


def _start_on_executor(executor: Executor, briefing: Briefing, task: bytes) -> Pending:
    future = executor.submit(work, task, briefing)
    return Pending(partial(_poll_future, future), future.cancel)


def _poll_future(future: Future[bytes | MarkovError]) -> bytes | MarkovError | None:
    with suppress(TimeoutError):
        future.exception(_WAIT_SECONDS)
    return future.result() if future.done() else None


def _start_on_ray(ray: Any, remote: Any, briefing: object, task: bytes) -> Pending:
    return _pending_on_ray(ray, remote.remote(task, briefing))


def _pending_on_ray(ray: Any, reference: object) -> Pending:
    def poll() -> Any:
        ready, _ = ray.wait([reference], timeout=_WAIT_SECONDS)
        return ray.get(reference) if ready else None

    # `ray.cancel` can abort this whole process, if the task ends at that moment. So a task that
    # is no longer wanted runs out. Each is small, and few are submitted ahead.
    return Pending(poll, cancel=lambda: None)


@contextmanager
def _engine_faults() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Ray's message holds the worker's whole traceback.
        cause = getattr(error, "cause", error)
        said = str(cause).strip().partition("\n")[0].rstrip(".")
        raise MarkovError(
            f"the engine could not finish a task ({type(cause).__name__}: {said}). Workers need "
            "markov_fast installed, enough memory, and a taxonomy that pickles."
        ) from error
