"""A simulated archive: three variants of an agent that repairs a Java service.

The differences are planted. `baseline` digs through JARs for an API that the knowledge files
explain, and repairs by trial and error. `knowledge` reads those files first. `terse` was told to be
brief: it often stops without testing its last change, and repeats calls that gave nothing.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

    from markov_fast.archive import Archive

__all__ = ["KNOWLEDGE", "archive", "tables"]

KNOWLEDGE = ("knowledge/*.md",)
"""The files that the simulated agent was given to read."""

_TASKS, _TRIALS, _STEP_LIMIT = 80, 2, 70
_DOMAINS = ("Order", "Invoice", "Payment", "Customer", "Shipment", "Catalog", "Refund", "Session")
_LAYERS = ("Service", "Controller", "Repository", "Mapper", "Validator")
_LIBRARIES = ("spring-boot-test", "jackson-databind", "hibernate-core", "spring-webmvc")
_FAULTS = (
    "error: cannot find symbol",
    "error: incompatible types",
    "AssertionFailedError: expected <N> but was <N>",
    "NullPointerException",
    "NoSuchBeanDefinitionException",
    "JsonMappingException: no serializer found",
)


@dataclass(frozen=True)
class _Habits:
    """The chance of each."""

    reads_knowledge: float
    inspects_jars: float
    fixes_at_a_try: float
    reads_before_retrying: float
    skips_testing: float
    repeats_itself: float


_VARIANTS = {
    "baseline": _Habits(0.10, 0.85, 0.30, 0.25, 0.03, 0.03),
    "knowledge": _Habits(0.95, 0.12, 0.72, 0.80, 0.02, 0.02),
    "terse": _Habits(0.05, 0.30, 0.50, 0.30, 0.62, 0.40),
}


@dataclass
class _Run:
    habits: _Habits
    subject: str
    difficulty: float
    random: Random
    calls: list[dict[str, Any]] = field(default_factory=list)

    def play(self) -> bool:
        """Whether the repair works."""
        self.orient()
        if self.happens(self.habits.reads_knowledge):
            self.call("Read", f"knowledge/{self.random.choice(_LIBRARIES)}.md")
        self.investigate()
        if self.happens(self.habits.inspects_jars):
            self.inspect_jars()
        if self.happens(self.habits.repeats_itself):
            for _ in range(self.random.randint(3, 6)):
                self.call("Bash", f"grep -rn 'legacy{self.subject}' src/main", output=1)
        self.edit()
        if self.happens(self.habits.skips_testing):
            return self.happens(0.45 - 0.35 * self.difficulty)
        if not self.repair():
            return False
        self.call("Bash", "git diff --stat")
        return self.happens(0.98 - 0.25 * self.difficulty)

    def orient(self) -> None:
        self.call("Bash", self.random.choice(("ls -la", "git log --oneline -5", "tree -L 2 src")))
        if self.happens(0.5):
            self.call("TodoWrite", f'{{"todos":[{{"content":"Repair {self.subject}"}}]}}')
        self.call("Read", "pom.xml")

    def investigate(self) -> None:
        for lap in range(1 + self.happens(self.difficulty)):
            self.call("Grep", (self.subject, f"new {self.subject}(")[lap])
            self.call("Read", self.source(self.subject if lap == 0 else self.neighbour()))
        if self.happens(0.6):
            self.call("Read", f"src/test/java/com/acme/{self.subject}Test.java")

    def inspect_jars(self) -> None:
        library = self.random.choice(_LIBRARIES)
        jar = f"~/.m2/repository/org/{library}/3.2.1/{library}-3.2.1.jar"
        self.call("Bash", f"jar tf {jar} | grep -i {self.subject[:5].lower()}")
        for name in self.random.sample(_LAYERS + _DOMAINS, 2 + int(8 * self.difficulty)):
            self.call("Bash", f"javap -cp {jar} org.{library.replace('-', '.')}.{name}Support")

    def repair(self) -> bool:
        fault = self.random.choice(_FAULTS)
        while len(self.calls) <= _STEP_LIMIT:
            if self.happens(self.habits.fixes_at_a_try * (1.3 - 0.7 * self.difficulty)):
                self.call("Bash", f"./mvnw -q test -Dtest={self.subject}Test")
                return True
            goal = "compile" if fault.startswith("error") else f"test -Dtest={self.subject}Test"
            self.call("Bash", f"./mvnw -q {goal} 2>&1 | tail -40", fault=fault)
            if self.happens(0.04):
                return False
            if self.happens(self.habits.reads_before_retrying):
                self.call("Read", self.source(self.neighbour()))
                fault = self.random.choice(_FAULTS)
            elif self.happens(0.3):
                fault = self.random.choice(_FAULTS)
            self.edit()
        return False

    def edit(self) -> None:
        if self.happens(0.06):
            self.call("Edit", self.source(self.subject), fault="String to replace not found")
        self.call("Edit", self.source(self.subject))
        if self.happens(0.25):
            self.call("Edit", self.source(self.neighbour()))

    def call(self, tool: str, input: str, fault: str | None = None, output: int = 0) -> None:
        self.calls.append(
            {
                "seq": len(self.calls),
                "tool_name": tool,
                "tool_input": input,
                "is_error": fault is not None,
                "error_signature": fault,
                "output_hash": output or int(self.random.random() * 2**53),
            }
        )

    def happens(self, chance: float) -> bool:
        return self.random.random() < chance

    def neighbour(self) -> str:
        return self.random.choice(_DOMAINS) + self.random.choice(_LAYERS)

    @staticmethod
    def source(name: str) -> str:
        return f"src/main/java/com/acme/{name}.java"


def tables(seed: int = 0) -> tuple[pa.Table, pa.Table]:
    """The simulated events and runs."""
    import pyarrow as pa

    random = Random(seed)
    events, runs = [], []
    for task in range(_TASKS):
        subject, difficulty = random.choice(_DOMAINS) + random.choice(_LAYERS), random.random()
        for variant, habits in _VARIANTS.items():
            for trial in range(1, _TRIALS + 1):
                run = _Run(habits, subject, difficulty, random)
                passed, run_id = run.play(), f"{variant}-{task:02}-{trial}"
                is_cut, steps = len(run.calls) > _STEP_LIMIT, min(len(run.calls), _STEP_LIMIT)
                events += [{"run_id": run_id, **call} for call in run.calls[:steps]]
                tokens_in = int((6000 * steps + 350 * steps**2) * random.uniform(0.8, 1.2))
                tokens_out = int(220 * steps * random.uniform(0.8, 1.2))
                runs.append(
                    {
                        "run_id": run_id,
                        "variant": variant,
                        "task_id": f"acme-{task:02}",
                        "passed": passed and not is_cut,
                        "exit_status": "step_limit" if is_cut else "submitted",
                        "cost_usd": round(1e-6 * (0.9 * tokens_in + 15 * tokens_out), 4),
                        "input_tokens": tokens_in,
                        "output_tokens": tokens_out,
                    }
                )
    return pa.Table.from_pylist(events), pa.Table.from_pylist(runs)


def archive(seed: int = 0) -> Archive:
    """The simulated archive, loaded."""
    from markov_fast.archive import load

    events, runs = tables(seed)
    return load(events, runs=runs)
