"""Users' text, made safe to show."""

import re

# Control characters, line and paragraph separators, and the marks that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_KEYS = re.compile(
    r"""
    # A word can also begin after an escape: of JSON, of a URL or of a terminal.
    (?: \b | (?<=_) | (?<=[^\x00-\x7f]) | (?<=\\[nrt]) | (?<=%[0-9A-Fa-f]{2}) | (?<=\dm) ) (?:
        # An error's signature has `<id>` for some parts of a key, and keeps the others.
        (?:(?:sk|pk|rk|glpat|xai|pplx|pypi|tvly|xapp|xox[a-z])-|[spr]k_(?:live|test)_|github_pat_
          |AIza|SG\.|ya29\.|eyJ) [\w.-]{0,500}+ <id> (?:[\w.-]|<id>)*
      | (?:sk|pk|rk)[-_](?=[\w-]{0,100}\d)[\w-]{16,}
      | (?:gh[pousr]|github_pat|hf|npm|gsk|r8|whsec|dop_v1|shp(?:at|ca|pa|ss))_\w{20,}
      | dckr_(?:pat|oat)_[\w-]{20,}
      | (?:glpat|xai|pplx|pypi|tvly|xapp|xox[a-z])-[\w-]{12,}
      | (?:AKIA|ASIA)[0-9A-Z]{16}
      | AIza[\w-]{30,} | SG\.[\w-]{16,}\.[\w-]{16,} | ya29\.[\w-]{20,}
      | eyJ[\w-]{8,500}+\.[\w-]{8,}\.[\w-]*
    )
    | -----BEGIN[A-Z ]{0,20}PRIVATE\ KEY-----[\s\S]*?(?:-----END[A-Z ]{0,20}PRIVATE\ KEY-----|\Z)
    """,
    re.VERBOSE,
)
_SECRET_NAME = r"""(?: api[-_]?key | secret(?:[-_]?access)?(?:[-_]?key)? | token | passw(?:or)?d
    | passphrase | _pass | (?:access|private)[-_]?key
    # The shell's own PWD and OLDPWD hold a path.
    | pwd (?![=:\ ]{1,3}[/~]) )
    # Such as the stage that it is for. Other endings name a fact about a key, and not the key.
    (?: _(?:prod(?:uction)?|dev|test|stag(?:e|ing)|live|old|new|v?\d{1,2}) )?"""
_ASSIGNED = r"""\\?["']?\]?\ {0,12}[=:]\ {0,12}"""
# These two are compiled when first needed, which spares most warnings of the hook the wait.
_VALUES_OF_KEYS = rf"""(?xi)(
        {_SECRET_NAME} {_ASSIGNED} \\?["']?
        (?=[^\s"'\\]{{0,80}}\d|[^\s"'\\(.]{{8,}}(?:[\s"'\\]|\Z))
      # These names also hold harmless things, so the value must be long and have a digit.
      | (?: (?:key|key_base|sig|signature|session|auth|credentials?) {_ASSIGNED} | _access_key\ )
        \\?["']? (?=[a-z0-9+/]{{20}}) (?=[a-z+/]{{0,20}}\d)
      | --(?:[a-z]{{1,12}}[-_])?(?:(?:api|secret|access)[-_]?key|token|password|secret)\ (?!--)["']?
      | sshpass\ -p\ ?["']? | mysql\w*\ (?:[^\s|;&]{{1,60}}\ ){{0,6}}(?-i:-p)["']?
      | login\ (?:[^\s|;&]{{1,60}}\ ){{0,6}}(?-i:-p)\ ["']?
      | curl\ (?:[^\s|;&]{{1,200}}\ ){{0,8}}(?:-u|--user)[\ =]["']?[^\s:]{{1,100}}:
      | (?:bearer | authorization {_ASSIGNED} \\?["']? (?:basic|token|api-?key))[\ ]
        (?=[\w.~+/=-]{{12}})
      | cookie {_ASSIGNED} \\?["']? (?:[^\s;]{{1,200}};\ ?){{0,8}}?
        [\w-]{{0,30}}(?:sess|sid|auth)[\w-]{{0,30}}=
      | hooks\.slack\.com/services/
    ) (?![$<{{]) [^\s"'\\&;]{{6,}}
    | (://[^\s:/@]{{0,100}}: | ://(?=\w{{20}})) (?![$<{{]) [^\s/"']{{1,200}}(?=@)"""
_QUOTED_PASSWORDS = rf"""(?xi)(pass(?:wd|word|phrase) {_ASSIGNED} \\?["'])
    (?![$<{{\s]) [^"'\\\n]{{4,100}}(?=\\?["'])"""
# Most text has none of these, and is spared the slow search for values.
_HINTS = re.compile(
    "key|secret|token|pass|pwd|sig|session|auth|credential|cookie|login|mysql|curl|bearer|slack|://"
)
_LONG_WORD, _SYLLABLES = re.compile("[A-Za-z0-9]{32,}"), re.compile("[a-z]{3,}")
MASK = "[masked]"


def printable(text: str) -> str:
    """On one line, with each character that a terminal would act on written as its escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def masked(text: str) -> str:
    """Without what looks like a key, a token or a password."""
    text = _KEYS.sub(MASK, text)
    if _HINTS.search(text.lower()):
        text = re.sub(_QUOTED_PASSWORDS, rf"\1{MASK}", text)
        text = re.sub(_VALUES_OF_KEYS, rf"\1\2{MASK}", text)
    return _LONG_WORD.sub(lambda found: MASK if _looks_random(found[0]) else found[0], text)


def _looks_random(word: str) -> bool:
    """Unlike a hash it mixes cases, and unlike a name in camel case it is not made of words."""
    is_mixed = min(sum(map(str.isupper, word)), sum(map(str.islower, word))) >= len(word) / 6
    return is_mixed and 2 * sum(map(len, _SYLLABLES.findall(word))) < len(word)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
