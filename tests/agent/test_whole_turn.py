import re
import subprocess
import sys
from pathlib import Path

import markov_fast as mf

EXAMPLE = Path(__file__).parents[2] / "examples" / "whole_turn" / "run.py"


def test_the_example_goes_from_a_finding_to_a_tested_improvement(tmp_path):
    done = subprocess.run(
        [sys.executable, EXAMPLE, tmp_path / "turn"], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    notes = (tmp_path / "turn" / "units" / "AGENTS.md").read_text()
    assert notes.startswith("# Units\n")
    assert "Use `python3 tools/check.py` instead." in notes
    runs = mf.load(tmp_path / "turn" / "results").runs().to_pylist()
    # The line spares the missing script and the look for the right one.
    assert sorted((it["variant"], it["steps"], it["passed"]) for it in runs) == [
        *[("after", 2, True)] * 8,
        *[("before", 4, True)] * 8,
    ]
    assert "Rarer: 8 of 8 sessions (100%) before, and 0 of 8" in done.stdout
    assert re.search(r"^steps per run +4\.0 +2\.0 .* lower$", done.stdout, re.MULTILINE)
