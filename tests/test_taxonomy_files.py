"""Taxonomy files, as editors save them and as people get them wrong."""

import codecs
import pickle

import pytest

import markov_fast as mf
from markov_fast.errors import TaxonomyError

TEXT = """\
# Café “rules”
states = ['PRÜFEN', 'READ']

[roles]
check = ['PRÜFEN']

[[rules]]
state = 'PRÜFEN'
tool = 'Bash'
input = '''
pytest
größe'''

[[rules]]
state = 'READ'
tool_pattern = '^Read$'
"""


def load(folder, content, name="mine.toml"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return mf.Taxonomy.load(path)


SAVED = {
    "plain": TEXT,
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "end-of-file mark": TEXT + "\x1a",
    "big-endian with a mark": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "keys": TEXT.replace("states", "States").replace("[rules]", "[RULES]").replace("ck =", "CK ="),
    "rule keys": TEXT.replace("state =", "State =").replace("tool_pattern", "Tool-Pattern"),
    "state names": TEXT.replace("state = 'PRÜFEN'", "state = 'prüfen'"),
    "quoted version": "version = '1'\n" + TEXT,
} | {
    encoding: TEXT.encode(encoding)
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
}


@pytest.mark.parametrize("form", SAVED)
def test_each_way_of_saving_gives_the_same_taxonomy(tmp_path, form):
    taxonomy = load(tmp_path, SAVED[form])
    assert (taxonomy.name, taxonomy.states) == ("mine", ("PRÜFEN", "READ", "OTHER"))
    assert taxonomy.roles == {"check": ("PRÜFEN",)}
    assert taxonomy.classify("Bash", "pytest\ngröße") == "PRÜFEN"
    assert taxonomy.classify("Read") == "READ"


def test_letter_case_is_free_in_what_an_extension_refers_to(tmp_path):
    text = """
        Extends = "Coding"
        States = ["Deploy", "Test"]
        [Actions]
        Install = "deploy"
        [Programs]
        shipit = "DEPLOY"
        probe = { Does = "Run", Commands = { ls = "Orient" } }
    """
    taxonomy = load(tmp_path, text)
    assert taxonomy.states[-3:] == ("TERMINAL", "Deploy", "OTHER")
    states = [taxonomy.classify("Bash", it) for it in ("shipit", "npm i", "probe", "probe ls")]
    assert states == ["Deploy", "Deploy", "TEST", "ORIENT"]


def test_states_that_differ_only_in_case_stay_apart(tmp_path):
    text = "states = ['Read', 'READ']\n[[rules]]\nstate = '{}'"
    assert load(tmp_path, text.format("READ")).classify("x") == "READ"
    with pytest.raises(TaxonomyError, match="unknown state 'read'"):
        load(tmp_path, text.format("read"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("states = ['A'\n", "not valid TOML: .*Close what was left open"),
        ("states = ['A']\nfallback = REST", "line 2.*Put text in quotes"),
        ("states = [“A”]", "line 1.*curly quotes"),
        ("states\xa0= ['A']", "line 1.*invisible character"),
        ("tool_states = True", "line 1.*lower case"),
        ('[[rules]]\ninput = "\\.py$"', "line 2.*single quotes"),
        ("a = " + "[" * 5000, "not valid TOML"),
        (b"PAR1\x00\x15\xff", "not valid TOML"),
        ("```toml\nstates = ['A']\n```", "line 1.*Markdown"),
        ("extends = ''", "extends: expected one name or path"),
        ("", "defines no states"),
        ("version = 2", "version is 2.*Upgrade"),
        ("state = ['A']", "unknown key 'state'. Did you mean 'states'"),
        ("states = ['A']\n[rules]\nstate = 'A'", r"write \[\[rules\]\]"),
        ("states = ['A']\n[[rules]]\nstate = 'A'\n[[Rules]]\nstate = 'A'", "spelled in two ways"),
        ("states = ['A']\n[[rules]]\ntool = 'Bash'", "rule 1: give either a `state`"),
        ("states = ['A']\n[[rules]]\nstate = 'A'\ninput = '[a'", "rule 1: .*unterminated"),
        ("states = ['A']\n[[rules]]\nstate = 'A'\nregex = 'a'", "rule 1: unknown key 'regex'"),
        ("states = [1]", "states: expected a name, not 1"),
        ("extends = 'mine.toml'", "circle"),
        ("extends = 'codign'", "codign: no such taxonomy.*coding"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, message):
    with pytest.raises(TaxonomyError, match=rf"mine\.toml: .*{message}"):
        load(tmp_path, text)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(FileNotFoundError, match="coding, flywheel, tools"):
        mf.Taxonomy.load(tmp_path / "absent.toml")
    with pytest.raises(TaxonomyError, match="Give the path of a TOML file"):
        mf.Taxonomy.load(tmp_path)


def test_extends_is_relative_to_the_file_and_a_pickle_needs_neither_file(tmp_path):
    load(tmp_path, TEXT, "base.toml")
    text = "extends = 'base.toml'\n[[rules]]\nstate = 'READ'\ninput = '^cat'"
    saved = pickle.dumps(load(tmp_path, text))
    for path in list(tmp_path.iterdir()):
        path.unlink()
    taxonomy = pickle.loads(saved)
    assert taxonomy.classify("Bash", "cat pytest\ngröße") == "READ"
    assert taxonomy.classify("Bash", "pytest\ngröße") == "PRÜFEN"
