"""Puts a run's prompts, replies, calls and sub-agents into the order in which they happened."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from markov_fast.analysis.transcript.parts import Call, Part, Prompt, Reply, Subagent

_NANOSECONDS_A_MS = 1_000_000


def in_order(
    calls: Sequence[Call], replies: Sequence[Reply], prompts: Sequence[Prompt]
) -> Iterator[tuple[int, Part]]:
    """Each with the main agent's step that it leads to or, for a sub-agent, follows."""
    lanes = _lanes(calls, replies)
    main = lanes.pop(None, [])
    main_calls = [part for part in main if isinstance(part, Call)]
    following: dict[int, list[Subagent]] = defaultdict(list)
    for name, parts in sorted(lanes.items(), key=lambda lane: _times(lane[1])[:1]):
        following[_starter(parts, main_calls)].append(Subagent(name or "", parts))
    waiting, step = deque(prompts), 1
    for part in main:
        while waiting and part.prompt is not None and waiting[0].number <= part.prompt:
            yield step, waiting.popleft()
        yield step, part
        if isinstance(part, Call):
            yield from ((step, agent) for agent in following.pop(step, ()))
            step += 1
    yield from ((step, part) for part in (*waiting, *following.pop(0, ())))


def _lanes(calls: Sequence[Call], replies: Sequence[Reply]) -> dict[str | None, list[Call | Reply]]:
    """For each agent, every reply before the calls that it made."""
    waiting: dict[str | None, deque[Reply]] = defaultdict(deque)
    lanes: dict[str | None, list[Call | Reply]] = defaultdict(list)
    for reply in replies:
        waiting[reply.agent].append(reply)
    for call in calls:
        lane, queue = lanes[call.agent], waiting[call.agent]
        while queue and call.turn is not None and queue[0].turn <= call.turn:
            lane.append(queue.popleft())
        lane.append(call)
    for agent, queue in waiting.items():
        lanes[agent].extend(queue)
    return lanes


def _times(parts: Sequence[Call | Reply]) -> list[int]:
    return sorted(part.time for part in parts if part.time is not None)


def _starter(parts: Sequence[Call | Reply], main: Sequence[Call]) -> int:
    """The main agent's step that started a sub-agent, or 0 if it took none."""
    times = _times(parts)
    begun = [(it, it.time) for it in main if times and it.time is not None and it.time <= times[0]]
    ends = [(time + (it.duration_ms or 0) * _NANOSECONDS_A_MS, it.step) for it, time in begun]
    # Of calls made side by side, its own is the first to end after it.
    if covering := [(end, step) for end, step in ends if end >= times[-1]]:
        return min(covering)[1]
    if begun:
        return begun[-1][0].step
    arrivals = [part.arrival for part in parts if isinstance(part, Call)]
    earlier = (it.step for it in main if not arrivals or it.arrival < arrivals[0])
    return max(earlier, default=min(len(main), 1))
