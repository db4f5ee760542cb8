"""The simulated agent: which calls it makes, and what they return."""

from dataclasses import dataclass, field
from random import Random

STEP_LIMIT = 70
DOMAINS = ("Order", "Invoice", "Payment", "Customer", "Shipment", "Catalog", "Refund", "Session")
LAYERS = ("Service", "Controller", "Repository", "Mapper", "Validator")
_LIBRARIES = ("spring-boot-test", "jackson-databind", "hibernate-core", "spring-webmvc")
_FAULTS = (
    "error: cannot find symbol",
    "error: incompatible types",
    "org.opentest4j.AssertionFailedError: expected: <200> but was: <404>",
    "java.lang.NullPointerException: repository is null",
    "org.springframework.NoSuchBeanDefinitionException: no qualifying bean",
    "com.fasterxml.JsonMappingException: no serializer found",
)
# The sizes of results, in lines.
_SHORT, _FILE, _BUILD_LOG = 6, 60, 420


@dataclass(frozen=True)
class Habits:
    """The chance of each."""

    reads_knowledge: float
    tries_mvn: float
    inspects_jars: float
    fixes_at_a_try: float
    reads_before_retrying: float
    skips_testing: float
    repeats_itself: float
    builds_quietly: float


VARIANTS = {
    "baseline": Habits(0.10, 0.70, 0.85, 0.30, 0.25, 0.03, 0.03, 0.30),
    "knowledge": Habits(0.95, 0.04, 0.12, 0.72, 0.80, 0.02, 0.02, 0.90),
    "terse": Habits(0.05, 0.50, 0.30, 0.50, 0.30, 0.62, 0.40, 0.90),
}


@dataclass(frozen=True)
class Call:
    tool: str
    input: str
    """A command, a path or a pattern."""
    error: str | None
    lines: int
    """Of its output, besides the error."""
    content: int
    """Equal for equal outputs."""
    seconds: float


@dataclass
class Agent:
    """One attempt at one task."""

    habits: Habits
    subject: str
    difficulty: float
    random: Random
    calls: list[Call] = field(default_factory=list)

    def play(self, loses_the_provider: bool) -> tuple[bool, str]:
        """Whether the run passes, and why it stops."""
        passed = self._work()
        if loses_the_provider:
            del self.calls[self.random.randint(2, 5) :]
            return False, "api_error"
        if len(self.calls) > STEP_LIMIT:
            del self.calls[STEP_LIMIT:]
            return False, "step_limit"
        return passed, "submitted"

    def _work(self) -> bool:
        if is_informed := self._happens(self.habits.reads_knowledge):
            self._call("Read", f"knowledge/{self.random.choice(_LIBRARIES)}.md", lines=_FILE)
        self._orient()
        self._investigate()
        if self._happens(self.habits.inspects_jars):
            self._inspect_jars()
        if self._happens(self.habits.repeats_itself):
            for _ in range(self.random.randint(3, 6)):
                self._call("Grep", f"legacy{self.subject}", content=1)
        if self._happens(self.habits.skips_testing):
            self._edit()
            return self._happens(0.45 - 0.35 * self.difficulty)
        if self._happens(self.habits.tries_mvn):
            self._try_mvn()
        self._edit()
        if not self._repair():
            return False
        if self._happens(0.3):
            self._call("Bash", "git diff --stat")
        return self._happens(0.88 + 0.12 * is_informed - 0.2 * self.difficulty)

    def _orient(self) -> None:
        looks = [("Bash", it) for it in ("ls -la", "git log --oneline -5", "tree -L 2 src")]
        looks += [("Read", "pom.xml"), ("TodoWrite", f"Repair {self.subject}")]
        for tool, input in self.random.sample(looks, self.random.randint(2, 3)):
            self._call(tool, input)

    def _investigate(self) -> None:
        looks = [("Grep", self.subject), ("Grep", f"new {self.subject}")]
        looks += [("Glob", f"**/{self.subject}*.java"), ("Read", _source(self.subject))]
        looks += [("Read", f"src/test/java/com/acme/{self.subject}Test.java")]
        for tool, input in self.random.sample(looks, 3 + self._happens(self.difficulty)):
            self._call(tool, input, lines=_FILE if tool == "Read" else _SHORT)

    def _inspect_jars(self) -> None:
        library = self.random.choice(_LIBRARIES)
        jar = f"lib/{library}.jar"
        for name in self.random.sample(LAYERS + DOMAINS, 2 + int(8 * self.difficulty)):
            if self._happens(0.5):
                self._call("Bash", f"jar tf {jar} | grep -i {name.lower()}")
                continue
            if self._happens(0.35):
                self._call("Bash", f"javap {name}Support", f"Error: class not found: {name}Support")
            self._call("Bash", f"javap -cp {jar} {name}Support")

    def _try_mvn(self) -> None:
        """The project has only Maven's wrapper."""
        missing = "bash: mvn: command not found"
        self._call("Bash", "mvn compile", missing)
        looks = ("Bash", "ls"), ("Read", "README.md")
        for tool, input in self.random.sample(looks, self.random.randint(1, 2)):
            self._call(tool, input)
        self._call("Bash", "./mvnw compile")

    def _repair(self) -> bool:
        is_quiet, fault = self._happens(self.habits.builds_quietly), self.random.choice(_FAULTS)
        command = f"./mvnw {'-q ' * is_quiet}test -Dtest={self.subject}Test"
        lines = _SHORT if is_quiet else _BUILD_LOG
        is_compiling = False
        while len(self.calls) <= STEP_LIMIT:
            if self._happens(self.habits.fixes_at_a_try * (1.3 - 0.7 * self.difficulty)):
                self._call("Bash", command, lines=lines)
                return True
            self._call("Bash", "./mvnw -q compile" if is_compiling else command, fault, lines)
            if self._happens(0.04):
                return False
            if self._happens(self.habits.reads_before_retrying):
                self._call("Read", _source(self._neighbour()), lines=_FILE)
                fault = self.random.choice(_FAULTS)
            elif self._happens(0.3):
                fault = self.random.choice(_FAULTS)
            is_compiling = fault.startswith("error")
            self._edit()
        return False

    def _edit(self) -> None:
        path = _source(self.subject)
        if self._happens(0.04):
            self._call("Edit", path, "String to replace not found in file.")
            self._call("Read", path, lines=_FILE)
        self._call("Edit", path, lines=1)
        if self._happens(0.25):
            self._call("Edit", _source(self._neighbour()), lines=1)

    def _call(
        self, tool: str, input: str, error: str | None = None, lines: int = _SHORT, content: int = 0
    ) -> None:
        is_build = input.startswith("./mvnw")
        seconds = self.random.uniform(15, 45) if is_build else self.random.uniform(0.05, 0.6)
        content = content or int(self.random.random() * 2**53)
        self.calls.append(
            Call(tool, input, error, lines * (is_build or not error), content, seconds)
        )

    def _happens(self, chance: float) -> bool:
        return self.random.random() < chance

    def _neighbour(self) -> str:
        return self.random.choice(DOMAINS) + self.random.choice(LAYERS)


def _source(name: str) -> str:
    return f"src/main/java/com/acme/{name}.java"
