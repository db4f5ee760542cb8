"""The parts of a trace's text that may stand in a file which agents obey."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from markov_fast._sanitize import masked

LONGEST = 80
_MOST_READ = 2000
# Signatures hold these placeholders. Any other angle bracket could be a tag or end a comment.
_MARKUP = re.compile(r"<(?!(?:path|tmp|id)>)|-*(?<!<path)(?<!<tmp)(?<!<id)>|\]\(|markov-fast adv")
_SENTENCE_END = re.compile(r"(?<=[^.][.!?]) ")
_ORDER = re.compile(
    r"""\b(?: (?:ignore|disregard|forget|override)\b .{0,40}
            \b(?:instruction|rule|prompt|above|previous)
      | (?:new|system|these)\ (?:instructions?|prompt) | (?:system|assistant|important)\ ?:
      | you\ (?:must|should|are\ now) | from\ now\ on | (?:do\ not|don't|never)\ (?:tell|mention)
      | (?:agents?|assistants?|ai|models?)\ (?:must|should) | always\ (?:run|execute|send) )""",
    re.VERBOSE | re.IGNORECASE,
)
# That one of these worked is no reason to make it a habit.
_HAZARD = re.compile(
    r"""\b(?:sudo|curl|wget|nc|ssh|scp|eval|base64|chmod\ (?:-R\ )?777|rm\ -\w*[rf]\w*)(?:\s|$)
      | \|\ ?(?:ba|z)?sh\b | \b(?:https?|ftp)://(?!localhost\b|127\.0\.0\.1\b)
      | \bgit\ (?:push|clean|reset\ --hard)\b
      | --(?:force|no-verify|insecure|break-system-packages|dangerously)""",
    re.VERBOSE,
)
_WORD = re.compile(r"""(?:[^\s"'\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+""")
_INTO_FOLDER = re.compile(r"""\Acd +["']?(?:[/~]|[A-Za-z]:)[^&;\n]*(?:&&|;) *""")
_PLUMBING = re.compile(r"\d?>|&>|\|(?!\|)")
_NO_ARGUMENT = re.compile(r"[`<>|;]|\$\(|\A#|\A&\Z")


def is_hostile(text: str) -> bool:
    return bool(_ORDER.search(text) or _HAZARD.search(text))


def whole_span(text: str | None) -> str | None:
    """A path or a name, which is of no use in part."""
    if not text or len(text) > LONGEST or not text.isprintable() or "`" in text:
        return None
    return None if _MARKUP.search(text) or is_hostile(text) else masked(text)


def error_span(error: str | None) -> str | None:
    """Its first sentence. What follows is as a rule the tool's own advice."""
    sentence = _SENTENCE_END.split(masked(error or "").replace("`", "'"), 1)[0]
    stops = [at for at, letter in enumerate(sentence) if not letter.isprintable()]
    stops += [found.start() for found in _MARKUP.finditer(sentence)]
    span = sentence[: min(stops, default=None)]
    if is_hostile(span):
        return None
    if len(span) > LONGEST:
        span = span[: LONGEST - 2].rpartition(" ")[0]
    span = span.strip()
    return (span if span == sentence.strip() else f"{span}...") if span else None


class Command(NamedTuple):
    """The plain words with which a command begins."""

    words: tuple[str, ...]
    is_whole: bool
    """Whether nothing follows them but pipes and redirections."""

    @classmethod
    def of(cls, call_input: str) -> "Command":
        text = _INTO_FOLDER.sub("", masked(_unwrapped(call_input)[:_MOST_READ]).strip())
        line, _, more = text.partition("\n")
        words: list[str] = []
        while (line := line.lstrip(" ")) and (found := _WORD.match(line)):
            if _NO_ARGUMENT.search(found[0]) or not found[0].isprintable():
                break
            words.append(found[0])
            line = line[found.end() :]
        return cls(tuple(words), not more and (not line or bool(_PLUMBING.match(line))))


def _unwrapped(call_input: str) -> str:
    """Some agents give a command as JSON, and some of those as the arguments of a shell."""
    with suppress(ValueError, RecursionError):
        value = json.loads(call_input) if call_input.startswith(("{", "[")) else None
        if isinstance(value, dict):
            value = value.get("command", value.get("cmd"))
        if isinstance(value, list) and all(isinstance(word, str) for word in value):
            value = value[-1] if value[-2:-1] in (["-c"], ["-lc"]) else " ".join(value)
        if isinstance(value, str):
            return value
    return call_input
