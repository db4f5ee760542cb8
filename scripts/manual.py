"""Rewrites the generated parts of the manual: docs/rules.md, and the outputs in docs/guide.md.

    python scripts/manual.py

In the guide, each `console` block is one command, run in order in an empty folder. A comment such
as `<!-- from "Findings" until "3." -->` before a block keeps the lines from the first that starts
with one text up to the next that starts with the other. Either part may be left out.
"""

import contextlib
import inspect
import re
import shlex
import tempfile
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from click.testing import CliRunner

from markov_fast.analysis.diagnosis import rules
from markov_fast.analysis.diagnosis.rule import LoopRule, SignalRule
from markov_fast.cli import main
from markov_fast.report.highlights import FIX_KINDS
from markov_fast.report.sentences.cost_findings import COST_RULES

DOCS = Path(__file__).parents[1] / "docs"
_LABEL = re.compile(r"^([A-Z]\w+): ", re.MULTILINE)
_BLOCK = re.compile(
    r'(?P<head>(?:<!--(?: from "(?P<first>.*?)")?(?: until "(?P<stop>.*?)")? -->\n)?'
    r"```console\n\$ markov-fast (?P<words>[^\n]*)\n)(?P<output>(?:[^`\n].*\n|`[^`].*\n|\n)*)```"
)
_EXIT = "$ echo $?"
_OPENING = """<!-- Written by scripts/manual.py from the rules' docstrings. Edit those. -->
# Rules

Every kind of [finding](findings.md), by its `name` in the JSON. In the examples, `TEST!` is a test
that failed. [Calibration](calibration.md#findings) says how often each kind is right.
"""
_SECTIONS = {
    "Findings with a subject": (
        "`analyze` lists these first. [Findings](findings.md#subjects) says when a subject "
        "counts, and what a recovery is.",
        rules.SUBJECT_RULES,
    ),
    "Loops": (
        "A harmful loop is a finding if it takes 1% of the steps. *Finding* narrows that to the "
        "part that is clearly waste. A *series of misses* is three or more searches that find "
        "nothing or reads that fail, with at most one other step between two of them, and no "
        "change, check or prompt. [Diagnosis](diagnosis.md#loops) says how loops are counted.",
        dict(reversed(rules.LOOPS.items())),
    ),
    "Signals": (
        "A signal is a finding if it [fires](diagnosis.md#signals). *Finding* narrows that to the "
        "part that is clearly waste, which must be 1% of the steps.",
        rules.SIGNALS,
    ),
    "Causes of failure": (
        "Each failed run has the [first cause](audit.md#why-runs-failed) that applies. A cause is "
        "a finding if it ends 3 runs and 10% of those that failed.",
        rules.CAUSE_RULES,
    ),
}


def rules_page() -> str:
    parts = [_OPENING.rstrip()]
    for title, (about, of_kind) in _SECTIONS.items():
        parts += [f"## {title}", _wrapped(about)]
        for name, rule in of_kind.items():
            parts += _entry(name, import_module(f"{rules.__name__}.{name}"), *_settings(rule))
    parts += ["## Findings of cost", "[`markov-fast cost`](cost.md#savings) lists these."]
    for name, words in COST_RULES.items():
        parts += _entry(name, words)
    return "\n\n".join(parts) + "\n"


def _settings(rule: object) -> Iterator[tuple[str, str]]:
    if isinstance(rule, SignalRule):
        yield "Threshold", f"{rule.threshold:g}."
    if remedy := getattr(rule, "remedy", None):
        yield f"Fix ({FIX_KINDS[remedy.lever]})", remedy.text
        if isinstance(rule, SignalRule | LoopRule) and not rule.is_proven:
            yield "Shown", "only with `--full`."


def _entry(name: str, owner: object, *more: tuple[str, str]) -> list[str]:
    """A docstring is prose, and then lines such as `Example: ...`."""
    prose, *rest = _LABEL.split(inspect.getdoc(owner) or "")
    labelled = [*zip(rest[::2], rest[1::2], strict=True), *more]
    items = "\n".join(_wrapped(f"- *{label}:* {words}", "  ") for label, words in labelled)
    return [f"### `{name}`", _wrapped(prose), items]


def _wrapped(words: str, indent: str = "") -> str:
    return textwrap.fill(
        " ".join(words.split()), 100, subsequent_indent=indent, break_on_hyphens=False
    )


def guide_page() -> str:
    guide = (DOCS / "guide.md").read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return _BLOCK.sub(_refreshed, guide)


def _refreshed(block: re.Match[str]) -> str:
    result = CliRunner().invoke(main, shlex.split(block["words"]), catch_exceptions=False)
    lines = _excerpt(result.stdout.splitlines(), block["first"], block["stop"])
    if _EXIT in block["output"]:
        lines += [_EXIT, str(result.exit_code)]
    elif result.exit_code:
        raise RuntimeError(f"markov-fast {block['words']} failed: {result.stderr}")
    return block["head"] + "".join(f"{line}\n" for line in lines) + "```"


def _excerpt(lines: list[str], first: str | None, stop: str | None) -> list[str]:
    def place(start: str, after: int) -> int:
        for at in range(after, len(lines)):
            if lines[at].startswith(start):
                return at
        raise RuntimeError(f"no line starts with {start!r} in:\n" + "\n".join(lines))

    begin = place(first, 0) if first else 0
    end = place(stop, begin + 1) if stop else len(lines)
    kept = "\n".join(lines[begin:end]).rstrip().splitlines()
    return ["..."] * bool(begin) + kept + ["..."] * bool(stop)


PAGES = {"rules.md": rules_page, "guide.md": guide_page}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (DOCS / page).write_text(write(), "utf-8")
