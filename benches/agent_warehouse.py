"""Prompt sizes on the SKILL.state paper's warehouse task, against an agent that keeps its history.

The policy is scripted and the warehouse simulated, so this measures size, not accuracy.

    python benches/agent_warehouse.py
"""

import json
import random
import re
from dataclasses import dataclass, field
from statistics import mean

from pydantic import BaseModel, Field

from markov_fast.agent import Budget, Completion, Limits, Prompt, run

SHELVES = 500
HORIZONS = (10, 50, 100, 200)
SEEDS = range(42, 47)
REQUEST = "Handle each event until the shift is over."
RULES = f"""\
You run a warehouse of {SHELVES} shelves, numbered from 0, that hold one item each.
When an item arrives: `store ITEM SHELF`, on an empty shelf.
When an item is ordered: `ship ITEM SHELF`, from the shelf that holds it.
When a shelf needs maintenance: `move ITEM SHELF`, taking its item to an empty shelf."""
# What a history-keeping agent is told in place of the state's rules and schema.
HISTORY_RULES = f'{RULES}\nAnswer with one JSON object: {{"reasoning": "...", "action": "..."}}'


class Stock(BaseModel):
    shelves: dict[str, str] = Field(default={}, description="Shelf number: the item on it")


class Warehouse:
    """Draws the events, and raises at a wrong action."""

    def __init__(self, horizon: int, seed: int) -> None:
        self._left, self._random = horizon, random.Random(seed)
        self._shelf_of: dict[str, str] = {}
        self.event = self._draw()

    def _draw(self) -> str:
        self._verb = self._random.choice(["store", "ship", "move"]) if self._shelf_of else "store"
        if self._verb == "store":
            self._item = f"item_{self._left}"
            return f"Arrived: {self._item}"
        self._item = self._random.choice(sorted(self._shelf_of))
        if self._verb == "ship":
            return f"Ordered: {self._item}"
        return f"Maintenance: {self._shelf_of[self._item]}"

    def act(self, action: str) -> str:
        verb, item, shelf = action.split()
        if verb == "ship":
            is_possible = self._shelf_of.pop(item, None) == shelf
        else:
            is_possible = shelf not in self._shelf_of.values()
            self._shelf_of[item] = shelf
        if not is_possible or (verb, item) != (self._verb, self._item):
            raise RuntimeError(f"{action!r} is wrong for {self.event!r}")
        self._left -= 1
        self.event = self._draw() if self._left else "The shift is over."
        return self.event


@dataclass
class Policy:
    """Acts on the prompt alone, and counts what both kinds of agent would be sent."""

    with_state: list[int] = field(default_factory=list)
    with_history: list[int] = field(default_factory=list)
    _history: int = len(HISTORY_RULES) + len(REQUEST)

    def complete(self, prompt: Prompt, /) -> Completion:
        sections = dict(re.findall(r"<(\w+)>\n(.*)\n</\1>", prompt.user))
        event = sections["observation"]
        if event == "The shift is over.":
            return Completion('{"state_patch": {}, "reply": "Done."}')
        reasoning, patch, action = decide(json.loads(sections["state"])["shelves"], event)
        answer = {"reasoning": reasoning, "action": action}
        self.with_state.append(len(prompt.system) + len(prompt.user))
        self.with_history.append(self._history + len(event))
        self._history += len(event) + len(json.dumps(answer))
        return Completion(json.dumps(answer | {"state_patch": {"shelves": patch}}))


def decide(shelves: dict[str, str], event: str) -> tuple[str, dict[str, str | None], str]:
    kind, subject = event.split(": ")
    empty = next(shelf for shelf in map(str, range(SHELVES)) if shelf not in shelves)
    if kind == "Arrived":
        why = f"{subject} has arrived and needs a shelf. The lowest empty one is {empty}."
        return why, {empty: subject}, f"store {subject} {empty}"
    if kind == "Ordered":
        shelf = next(shelf for shelf, item in shelves.items() if item == subject)
        why = f"{subject} was ordered. It is on shelf {shelf}, which will then be empty."
        return why, {shelf: None}, f"ship {subject} {shelf}"
    item = shelves[subject]
    why = f"Shelf {subject} must be cleared. It holds {item}, and shelf {empty} is empty."
    return why, {subject: None, empty: item}, f"move {item} {empty}"


def shift(horizon: int, seed: int) -> Policy:
    warehouse, policy = Warehouse(horizon, seed), Policy()
    for _ in run(
        policy,
        Stock(),
        instructions=RULES,
        request=REQUEST,
        act=warehouse.act,
        observation=warehouse.event,
        budget=Budget(Limits(steps=horizon + 1)),
    ):
        pass
    return policy


def main() -> None:
    print(f"Characters sent, mean of {len(SEEDS)} seeds. This measures size, not accuracy.\n")
    print("| Steps | Last prompt | With history | Total input | With history | Ratio |")
    print("|--:|--:|--:|--:|--:|--:|")
    for horizon in HORIZONS:
        shifts = [shift(horizon, seed) for seed in SEEDS]
        kinds = [[s.with_state for s in shifts], [s.with_history for s in shifts]]
        last = [mean(sizes[-1] for sizes in kind) for kind in kinds]
        total = [mean(map(sum, kind)) for kind in kinds]
        cells = " | ".join(f"{size:,.0f}" for size in [*last, *total])
        print(f"| {horizon} | {cells} | {total[1] / total[0]:.1f}× |")


if __name__ == "__main__":
    main()
