"""The simulated experiment: each run's turns, with their times and tokens."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import Random

from markov_fast.demo._agent import DOMAINS, LAYERS, VARIANTS, Agent, Call

LINE_CHARS = 48
_TASKS, _TRIALS = 80, 2
_FIRST_DAY = datetime(2026, 3, 2, 9, tzinfo=UTC)
_PREFIX_TOKENS, _REPLY_TOKENS, _CHARS_PER_TOKEN = 14_000, 110, 4
# Dollars for a token, at the list prices of the model that the sessions name.
_CACHE_READ, _CACHE_WRITE, _OUTPUT = 0.3e-6, 3.75e-6, 15e-6


@dataclass(frozen=True)
class Turn:
    call: Call
    time: datetime
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int

    @property
    def cost_usd(self) -> float:
        context = self.cache_read_tokens * _CACHE_READ + self.cache_write_tokens * _CACHE_WRITE
        return context + self.output_tokens * _OUTPUT


@dataclass(frozen=True)
class Run:
    run_id: str
    variant: str
    task_id: str
    prompt: str
    started_at: datetime
    passed: bool
    exit_status: str
    turns: list[Turn]


def simulate(seed: int) -> Iterator[Run]:
    """Each variant has a week of its own, in which it tries every task."""
    random = Random(seed)
    for task in range(_TASKS):
        subject, difficulty = random.choice(DOMAINS) + random.choice(LAYERS), random.random()
        for week, (variant, habits) in enumerate(VARIANTS.items()):
            for trial in range(1, _TRIALS + 1):
                agent = Agent(habits, subject, difficulty, random)
                passed, exit_status = agent.play(
                    variant == "terse" and (task % 16, trial) == (7, 1)
                )
                start = _FIRST_DAY + timedelta(7 * week + task % 5, minutes=task * 6 + trial)
                yield Run(
                    run_id=f"{variant}-{task:02}-{trial}",
                    variant=variant,
                    task_id=f"acme-{task:02}",
                    prompt=f"{subject}Test fails. Repair {subject}.",
                    started_at=start,
                    passed=passed,
                    exit_status=exit_status,
                    turns=list(_turns(agent.calls, start, random)),
                )


def _turns(calls: list[Call], time: datetime, random: Random) -> Iterator[Turn]:
    """Each turn reads the old context from the cache, and writes what is new to it."""
    cached, new = 0, _PREFIX_TOKENS
    for call in calls:
        time += timedelta(seconds=round(random.uniform(2, 7), 3))
        output = int(_REPLY_TOKENS * random.uniform(0.6, 1.4))
        yield Turn(call, time, cached, new, output)
        time += timedelta(seconds=round(call.seconds, 3))
        result = call.lines * LINE_CHARS + len(call.error or "")
        cached, new = cached + new, output + result // _CHARS_PER_TOKEN
