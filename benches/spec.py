"""What inputs, peers and checks agree on.

Counts have shape (variants, 12, 12): nine states, START, SUCCESS and FAILURE.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

STATES = ("ORIENT", "READ", "EDIT", "BUILD", "TEST", "JAR_INSPECT", "SEARCH", "META", "SHELL")
VARIANTS = ("baseline", "hardened", "knowledge", "structured")
TOOLS = ("Bash", "Edit", "Glob", "Grep", "LS", "Read", "Task", "TodoWrite", "WebSearch", "Write")
# The sessions' tools whose input is a command or a path, by its key.
INPUT_KEYS = {"Bash": "command", "Read": "file_path", "Edit": "file_path"}
START, SUCCESS, FAILURE, SIZE = 9, 10, 11, 12
SHAPE = (len(VARIANTS), SIZE, SIZE)
CELLS = len(VARIANTS) * SIZE * SIZE
RESAMPLES = 10_000
RTOL = 1e-9
BATCH_ROWS = 122_880
REAL_RUNS = Path(__file__).resolve().parents[2] / "shared/data/archives/swebench_verified"

# (tool, pattern searched in tool_input or None, state). The first match wins.
RULES: tuple[tuple[str, str | None, str], ...] = (
    ("Read", r"(README|CLAUDE|AGENTS)\.md$", "ORIENT"),
    ("Read", None, "READ"),
    ("Edit", None, "EDIT"),
    ("Write", None, "EDIT"),
    ("Grep", None, "SEARCH"),
    ("Glob", None, "SEARCH"),
    ("WebSearch", None, "SEARCH"),
    ("LS", None, "ORIENT"),
    ("TodoWrite", None, "META"),
    ("Task", None, "META"),
    ("Bash", r"jar +[tx]v?f", "JAR_INSPECT"),
    ("Bash", r"javap", "JAR_INSPECT"),
    ("Bash", r"pytest", "TEST"),
    ("Bash", r"(mvnw?|gradlew?) [^|;&]*(test|verify)", "TEST"),
    ("Bash", r"(npm|yarn|pnpm) (run )?test", "TEST"),
    ("Bash", r"(cargo|go) test", "TEST"),
    ("Bash", r"(mvnw?|gradlew?) ", "BUILD"),
    ("Bash", r"(cargo|go) (build|check)", "BUILD"),
    ("Bash", r"pip install", "BUILD"),
    ("Bash", r"(^|&& |; )(make|cmake|tsc) ", "BUILD"),
    ("Bash", r"sed -i", "EDIT"),
    ("Bash", r"(cat|echo|tee) +>>? *[/a-z]", "EDIT"),
    ("Bash", r"(^|&& |; )(grep|rg|find) ", "SEARCH"),
    ("Bash", r"(^|&& |; )(cat|head|tail|sed -n) ", "READ"),
    ("Bash", r"(^|&& |; )(ls|pwd|tree|git (log|status))", "ORIENT"),
)
FALLBACK = "SHELL"


def runs_path(path: Path) -> Path:
    return Path(f"{path}.runs.arrow")


def truth_path(path: Path) -> Path:
    return Path(f"{path}.truth.npy")


def bill_path(path: Path) -> Path:
    return Path(f"{path}.bill.npy")


def session_result(
    pairs: Iterable[tuple[str | None, str, int]], failures: Iterable[tuple[str, int]], size: int
) -> np.ndarray:
    """Tool-to-tool counts (None is START), each tool's failures and the size, in one row."""
    counts = np.zeros((len(TOOLS) + 1, len(TOOLS) + 1), np.int64)
    for source, target, n in pairs:
        counts[len(TOOLS) if source is None else TOOLS.index(source), TOOLS.index(target)] += n
    failed = np.zeros(len(TOOLS), np.int64)
    for tool, n in failures:
        failed[TOOLS.index(tool)] += n
    return np.concatenate([counts.ravel(), failed, [size]])
