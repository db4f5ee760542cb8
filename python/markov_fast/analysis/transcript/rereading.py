"""Gives a run's calls, replies and prompts their text, which an archive does not keep."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from markov_fast import _core
from markov_fast.analysis.transcript.parts import Call, Prompt, Reply, Sources

if TYPE_CHECKING:
    from markov_fast.archive.trace_files import TraceFiles

_Ours = TypeVar("_Ours")
_Theirs = TypeVar("_Theirs")


def read_again(
    run_id: str, file: str | None, calls: Sequence[Call], replies: Sequence[Reply], at: TraceFiles
) -> tuple[list[Prompt], Sources]:
    """Fills in the calls and replies. `file` is the one that the run itself names."""
    traced = [call for call in calls if call.has_trace]
    names = dict.fromkeys([*filter(None, [file]), *(call.file for call in traced)])
    remote = tuple(name for name in names if at.is_out_of_reach(name))
    found = {name: it for name in names if (it := at.find(name))}
    sought = [(found[call.file][0], call) for call in traced if call.file in found]
    now = _core.reread(list(found.values()), run_id, [(path, it.place) for path, it in sought])
    numbers = {
        **dict(_fill_replies(replies, now["turns"])),
        **dict(_fill_calls(sought, now["calls"])),
    }
    # A run that is spread over many files names their folder.
    needed = dict.fromkeys(call.file for call in traced) or names
    gone = tuple(name for name in needed if name not in found and name not in remote)
    changed = tuple(dict.fromkeys(call.file for call in traced if call.change))
    served = [*(call.prompt for call in calls), *(reply.prompt for reply in replies)]
    known = [number for number in served if number is not None]
    return list(_prompts(max(known, default=-1), numbers, now)), Sources(gone, changed, remote)


def _paired(
    ours: Iterable[_Ours],
    theirs: Iterable[_Theirs],
    our_key: Callable[[_Ours], Hashable],
    their_key: Callable[[_Theirs], Hashable],
) -> Iterator[tuple[_Ours, _Theirs | None]]:
    """Those with one key are paired in order."""
    queues: dict[Hashable, deque[_Theirs]] = defaultdict(deque)
    for it in theirs:
        queues[their_key(it)].append(it)
    for one in ours:
        queue = queues[our_key(one)]
        yield one, queue.popleft() if queue else None


def _fill_calls(
    calls: list[tuple[str, Call]], now: list[_core._CallWords]
) -> Iterator[tuple[int, int]]:
    """Each call comes with the path that its file has now.

    Yields a prompt's number in the archive and in the file, wherever a call shows both.
    """
    for (_, call), words in _paired(
        calls,
        now,
        lambda it: (it[0], it[1].place, it[1].tool, it[1].input),
        lambda it: (it["file"], it["place"], it["tool"], it["input"]),
    ):
        if words is None:
            call.change = "missing"
            continue
        call.output = words["output"] if words["output"] is not None else call.output
        marks = (call.output_hash, words["output_hash"]), (call.output_chars, words["output_chars"])
        if any(then is not None and then != today for then, today in marks):
            call.change = "different"
        if call.prompt is not None and words["prompt"] is not None:
            yield call.prompt, words["prompt"]


def _fill_replies(
    replies: Sequence[Reply], now: list[_core._TurnWords]
) -> Iterator[tuple[int, int]]:
    """Yields as `_fill_calls` does."""
    for reply, words in _paired(
        replies,
        now,
        lambda it: (it.agent is None, it.time, it.reply_chars),
        lambda it: (it["is_main"], it["time"], it["reply_chars"]),
    ):
        if words is None:
            continue
        # The arguments of its calls are shown with those.
        parts = (it.strip() for it in words["reply"] if not (reply.has_calls and it[:1] == "{"))
        reply.text = "\n".join(dict.fromkeys(filter(None, parts)))
        reply.complaint = words["complaint"]
        if reply.prompt is not None and words["prompt"] is not None:
            yield reply.prompt, words["prompt"]


def _prompts(last: int, numbers: dict[int, int], now: _core._Reread) -> Iterator[Prompt]:
    """A fork's file also holds what it inherited, so its prompts may be numbered otherwise."""
    texts, shift = now["prompts"], None
    for number in range(last + 1):
        # One that nothing answered lies just before the next that something did.
        after = min((it for it in numbers if it >= number), default=None)
        shift = None if after is None else numbers[after] - after
        is_known = shift is not None and 0 <= number + shift < len(texts)
        yield Prompt(number, *texts[number + (shift or 0)]) if is_known else Prompt(number)
    answered = [it["prompt"] for it in (*now["calls"], *now["turns"]) if it["prompt"] is not None]
    latest = max(answered, default=-1)
    if latest == numbers.get(last, -1):
        unanswered = enumerate(texts[latest + 1 :], last + 1)
        yield from (Prompt(number, *prompt) for number, prompt in unanswered)
