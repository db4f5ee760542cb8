"""Tool calls that read like a coding agent's, for given states."""

from __future__ import annotations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benches.spec import STATES

# (state, tool, input template, weight). {a} and {w} are replaced by a number and a word.
TEMPLATES: tuple[tuple[str, str, str, float], ...] = (
    ("ORIENT", "Bash", "ls -la /repo/src/{w}/pkg{a}", 3),
    ("ORIENT", "Bash", "cd /repo && git log --oneline -20 -- src/{w}/mod{a}.py", 1),
    ("ORIENT", "Read", "/repo/docs/{w}{a}/README.md", 2),
    ("ORIENT", "LS", "/repo/services/{w}/v{a}", 1),
    ("READ", "Read", "/repo/src/main/java/com/acme/{w}/Handler{a}.java", 6),
    ("READ", "Bash", "cd /repo && sed -n '120,180p' src/{w}/module_{a}.py", 2),
    ("READ", "Bash", "cat /repo/src/{w}/config_{a}.yaml", 1),
    ("EDIT", "Edit", "/repo/src/main/java/com/acme/{w}/Service{a}.java", 6),
    ("EDIT", "Write", "/repo/tests/{w}/test_case_{a}.py", 2),
    ("EDIT", "Bash", "cd /repo && sed -i 's/old_{w}/new_{w}/g' src/{w}/module_{a}.py", 1),
    (
        "EDIT",
        "Bash",
        "cat > /tmp/repro_{a}.py << 'EOF'\nimport sys\nfrom acme.{w} import load, Options\n\n"
        "def main():\n    opts = Options(strict=True, retries=3)\n    for path in sys.argv[1:]:\n"
        "        result = load(path, opts)\n        print(path, result.status, len(result.rows))\n"
        "\nif __name__ == '__main__':\n    main()\nEOF",
        1,
    ),
    ("BUILD", "Bash", "cd /repo && ./mvnw -q -pl {w}-{a} compile 2>&1 | tail -30", 3),
    ("BUILD", "Bash", "cd /repo/crates/{w}{a} && cargo build --release 2>&1 | head -50", 1),
    ("BUILD", "Bash", "pip install -e /repo/plugins/{w}_{a} --quiet", 1),
    ("BUILD", "Bash", "cd /repo && make -j8 {w}_{a}", 1),
    ("TEST", "Bash", "cd /repo && python -m pytest tests/test_x{a}.py -k {w} 2>&1 | tail -20", 5),
    ("TEST", "Bash", "cd /repo && ./mvnw -q test -Dtest={w}{a}Test 2>&1 | tail -40", 3),
    ("TEST", "Bash", "cd /repo/web && npm run test -- src/{w}/view{a}.spec.ts", 1),
    ("JAR_INSPECT", "Bash", "jar tf ~/.m2/repository/org/{w}/core-{a}.jar | grep -i client", 2),
    ("JAR_INSPECT", "Bash", "javap -cp target/deps/{w}.jar org.{w}.Api{a}", 1),
    ("SEARCH", "Grep", "def {w}_{a}", 3),
    ("SEARCH", "Glob", "src/**/{w}*{a}*.java", 1),
    ("SEARCH", "Bash", "cd /repo && grep -rn '{w}_{a}' --include='*.py' . | head -20", 3),
    ("SEARCH", "Bash", "find /repo -name '*{w}{a}*' -not -path '*/node_modules/*'", 1),
    ("SEARCH", "WebSearch", "{w} error E{a} after upgrade", 0.3),
    ("META", "TodoWrite", "Fix failing {w} case {a}; rerun the suite; summarise the change", 3),
    ("META", "Task", "Explore how {w} is wired into module {a} and report back", 1),
    ("SHELL", "Bash", "cd /repo && python scripts/{w}_report.py --id {a} --verbose", 2),
    ("SHELL", "Bash", "rm -rf /tmp/{w}_{a} && mkdir -p /tmp/{w}_{a}", 1),
)
WORDS = [
    "auth",
    "billing",
    "cache",
    "parser",
    "router",
    "storage",
    "metrics",
    "session",
    "schema",
    "worker",
    "queue",
    "render",
    "upload",
    "ledger",
    "tenant",
    "config",
]


def tool_calls(rng: np.random.Generator, state: NDArray[np.int8]) -> pl.DataFrame:
    """Render one (tool_name, tool_input) per state. About half of the inputs are unique."""
    n = state.size
    template = np.empty(n, np.int64)
    for code, name in enumerate(STATES):
        options = [i for i, t in enumerate(TEMPLATES) if t[0] == name]
        weight = np.array([TEMPLATES[i][3] for i in options], float)
        rows = np.flatnonzero(state == code)
        template[rows] = rng.choice(options, rows.size, p=weight / weight.sum())
    number = np.where(rng.random(n) < 0.5, rng.integers(0, 10**8, n), rng.zipf(1.3, n) % 2000)
    frame = pl.DataFrame({"t": template, "a": number, "w": pl.Series(WORDS).gather(number % 16)})
    parts = []
    for (index,), part in frame.with_row_index().partition_by("t", as_dict=True).items():
        _, tool, text, _ = TEMPLATES[index]
        pieces = text.replace("{a}", "\0a\0").replace("{w}", "\0w\0").split("\0")
        exprs = [pl.col(p) if i % 2 else pl.lit(p) for i, p in enumerate(pieces)]
        parts.append(part.select("index", tool_name=pl.lit(tool), tool_input=pl.concat_str(exprs)))
    return pl.concat(parts).sort("index").drop("index")
