"""Users' text, made safe to show."""

import re

# Control characters, line and paragraph separators, and the marks that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_KEYS = re.compile(
    r"""
    (?<![A-Za-z0-9]) (?:
        (?:sk|pk|rk)[-_](?=[\w-]*\d)[\w-]{16,}
      | (?:gh[pousr]|github_pat|hf|npm|gsk|r8|whsec|dop_v1)_\w{20,}
      | (?:glpat|xai|pplx|pypi|xapp|xox[a-z])-[\w-]{12,}
      | (?:AKIA|ASIA)[0-9A-Z]{16}
      | AIza[\w-]{30,} | ya29\.[\w-]{20,}
      | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
    )
    | -----BEGIN[A-Z ]{0,20}PRIVATE\ KEY-----[\s\S]*?(?:-----END[A-Z ]{0,20}PRIVATE\ KEY-----|\Z)
    """,
    re.VERBOSE,
)
_VALUES_OF_KEYS = re.compile(
    r"""(
        (?: api[-_]?key | secret(?:[-_]?access)?(?:[-_]?key)? | token | passw(?:or)?d
          | (?:access|private)[-_]?key )
        (?: \\?["']?\ ?[=:]\ ?\\?["']? (?=[^\s"'\\]{0,80}\d|[^\s"'\\(.]{8,}(?:[\s"'\\]|\Z)) )
      | --(?:api-key|token|password)\ ["']?
      | (?:bearer|authorization:\ (?:basic|token))\ (?=[\w.~+/=-]{12})
      | ://[^\s:/@]{1,100}:(?=[^\s/@]{1,200}@)
    ) (?![$<{]) [^\s"'\\@&;]{6,}""",
    re.VERBOSE | re.IGNORECASE,
)
MASK = "[masked]"


def printable(text: str) -> str:
    """On one line, with each character that a terminal would act on written as its escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def masked(text: str) -> str:
    """Without what looks like a key, a token or a password."""
    return _VALUES_OF_KEYS.sub(rf"\1{MASK}", _KEYS.sub(MASK, text))


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
