"""A trial is one implementation on one input. Every figure is worked out from trials."""

import os
import pkgutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

OURS, FLOOR = "markov_fast", "floor"
Check = Callable[[Path, Any], None]


@dataclass(frozen=True)
class Call:
    """A function under `benches`, as "module:name", and its options. Imported where it runs."""

    function: str
    options: tuple[tuple[str, Any], ...]

    def resolve(self) -> Any:
        return pkgutil.resolve_name(f"benches.{self.function}")


def call(function: str, **options: Any) -> Call:
    return Call(function, tuple(options.items()))


@dataclass(frozen=True)
class Input:
    file: str
    # Called with the path and the size: events, megabytes, runs or states.
    writer: Call
    size: int
    # The least size at which the answer can be checked.
    least: int = 2

    def path(self, scale: float) -> Path:
        folder = Path(os.environ.get("MARKOV_BENCH_DATA") or Path(__file__).parent / "data")
        return (folder if scale == 1 else folder / f"scale-{scale:g}") / self.file

    def scaled_size(self, scale: float) -> int:
        return max(self.least, round(self.size * scale))


@dataclass(frozen=True)
class Trial:
    name: str
    input: Input | None
    call: Call
    check: Check | None = field(default=None, compare=False)
    # Data from outside the repository, without which the trial is skipped.
    needs: Path | None = field(default=None, compare=False)
    # With a size, the call makes its own input of that size, checks and times itself, and answers
    # with figures. It runs once.
    size: int | None = None


class Figures(dict[str, float]):
    """The answer of a call that measures something of itself."""


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    # NaN where the system does not say.
    heap_mb: float
    path: Path | None
    # The answer of a trial that times itself.
    figures: dict[str, float] = field(default_factory=dict)


def run_python(arguments: tuple[str, ...]) -> None:
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
