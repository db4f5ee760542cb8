"""Outputs in a form that is short, reads well in a diff, and is the same on every machine."""

import hashlib
import json
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

from click.testing import CliRunner

import markov_fast as mf
from markov_fast.cli import main

LONGEST_LINE = 160


def invoke(command, **environment):
    words = shlex.split(command)
    return CliRunner(env=environment).invoke(
        main, words, prog_name="markov-fast", catch_exceptions=False, terminal_width=100
    )


def transcript(command, form=str, **environment):
    """The command, its output as `form` puts it, what else it said, and its exit code."""
    result = invoke(command, **environment)
    shown = form(result.stdout).removesuffix("\n") if result.stdout else ""
    said = [f"[stderr] {line}".rstrip() for line in result.stderr.splitlines()]
    lines = [f"$ markov-fast {command}", shown, *said, f"[exit {result.exit_code}]"]
    return portable("\n".join(filter(None, lines))) + "\n"


def portable(text):
    text = text.replace(str(Path.cwd()), "CWD")
    return re.sub(rf"(markov.fast) {re.escape(mf.__version__)}", r"\1 VERSION", text)


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def rounded(value):
    """The last digits of a float, and whether it cancels to exactly 0, depend on the processor."""
    if isinstance(value, float):
        return 0.0 if abs(value) < 1e-12 else float(f"{value:.9g}")
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    return list(map(rounded, value)) if isinstance(value, list | tuple) else value


def one_line(value):
    return portable(json.dumps(rounded(value), ensure_ascii=False, default=str))


def laid_out(value, depth=99, indent=""):
    """JSON in its own order of keys. A long part below `depth` is given by its digest."""
    line = one_line(value)
    if len(line) <= LONGEST_LINE or not isinstance(value, dict | list):
        return line
    if not depth:
        return f"<{len(value)} items, {digest(line)}>"
    is_dict, inner = isinstance(value, dict), indent + " "
    items = list(value.values() if is_dict else value)
    if not any(isinstance(item, dict | list) or len(str(item)) > 60 for item in items):
        return line
    labels = [f"{one_line(key)}: " for key in value] if is_dict else [""] * len(items)
    parts = zip(labels, items, strict=True)
    lines = ",\n".join(inner + label + laid_out(item, depth - 1, inner) for label, item in parts)
    return f"{line[0]}\n{lines}\n{indent}{line[-1]}"


def as_json(text, depth=99):
    return laid_out(json.loads(text), depth)


def columns(table):
    """Each column of an Arrow table, with its type."""
    return "".join(
        f"{field.name} ({field.type}): {laid_out(table[field.name].to_pylist(), depth=0)}\n"
        for field in table.schema
    )


class _Outline(HTMLParser):
    _BREAKS = frozenset(["section", "header", "footer", "nav", "title", "figure", "figcaption"])
    _BREAKS |= {"h1", "h2", "h3", "p", "li", "tr", "dt", "div", "select"}

    def __init__(self):
        super().__init__()
        self.text = ""

    def handle_starttag(self, tag, attrs):
        self.text += f"\n<{tag}> " if tag in self._BREAKS else " | " * (tag in ("td", "th", "dd"))

    def handle_data(self, data):
        self.text += data.replace("\n", " ") + " "


def outline(page):
    """A page's words, block by block. Its markup, figures and data are given by their digests."""

    def figure(found):
        label = re.search(r'aria-label="([^"]*)"', found[0])
        return f"[{label[1] if label else 'figure'} {digest(found[0])}]"

    page = portable(page)
    data = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', page, re.S)[1])
    body = re.sub(r"<(script|style)\b.*?</\1>", "", page, flags=re.S)
    body = re.sub(r"<svg\b.*?</svg>", figure, body, flags=re.S)
    parser = _Outline()
    parser.feed(body)
    lines = [" ".join(line.split()) for line in parser.text.splitlines()]
    markup = "".join(re.findall(r"<[^>]*>", body))
    return "\n".join(
        [
            *(line for line in lines if " " in line),
            f"markup: {digest(markup)}",
            f"first run: {one_line(data['runs'][:1])}",
            f"data: {laid_out(data, depth=1)}\n",
        ]
    )
