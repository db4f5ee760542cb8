import json
import os
from pathlib import Path

import pytest

from markov_fast.agent.user_settings import UserSettings
from markov_fast.errors import InputError

KEY = "sk-secret-0123456789abcd"


@pytest.fixture
def file(home):
    (home / ".markov").mkdir(mode=0o755)
    return home / ".markov" / "config.json"


def test_saving_is_private_and_keeps_unknown_fields(file):
    file.write_text('{"model": "openai:a", "mine": [1, null], "keys": {"X_API_KEY": "x"}}')
    UserSettings().save({"theme": "nord", "keys": {"OPENAI_API_KEY": KEY}})
    assert json.loads(file.read_text()) == {
        "version": 1,
        "model": "openai:a",
        "mine": [1, None],
        "keys": {"X_API_KEY": "x", "OPENAI_API_KEY": KEY},
        "theme": "nord",
    }
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(file, monkeypatch):
    def fail(*_):
        raise OSError("disk full")

    file.write_text("{}")
    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(InputError, match="disk full"):
        UserSettings().save({"theme": "nord"})
    assert [(path, path.read_text()) for path in file.parent.iterdir()] == [(file, "{}")]


def test_the_older_file_is_renamed_unless_there_is_a_newer(file):
    older = file.with_name("auth.json")
    older.write_text('{"model": "openai:first"}')
    assert UserSettings().model == "openai:first"
    assert (older.exists(), file.stat().st_mode & 0o777) == (False, 0o600)
    older.write_text('{"model": "openai:second"}')
    assert UserSettings().model == "openai:first"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_are_read(file, encoding):
    file.write_text('{\r\n"theme": "nord"}', encoding=encoding)
    assert UserSettings().theme == "nord"


@pytest.mark.parametrize(
    "content",
    ["", "{", "[]", '{"model": 1}', f'{{"keys": {{"{KEY}": "x"}}}}', '{"version": 2}'],
)
def test_a_damaged_file_is_reported_and_left(file, content):
    opened_earlier = UserSettings()
    file.write_text(content)
    for use in (UserSettings, lambda: opened_earlier.save({"theme": "nord"})):
        with pytest.raises(InputError, match=r"config\.json is (damaged|version 2)") as error:
            use()
        assert KEY not in str(error.value)
    assert file.read_text() == content


def test_saved_keys_join_the_environment_but_do_not_override_it(file):
    os.environ["OPENAI_API_KEY"] = "sk-from-the-shell-wxyz"
    file.write_text(json.dumps({"keys": {"OPENAI_API_KEY": KEY, "MISTRAL_API_KEY": KEY}}))
    settings = UserSettings()
    assert os.environ["MISTRAL_API_KEY"] == KEY
    assert settings.describe_key("MISTRAL_API_KEY") == "sk-…abcd (config.json)"
    assert settings.describe_key("OPENAI_API_KEY") == "sk-…wxyz (env)"
    settings.save({"keys": {"MISTRAL_API_KEY": None, "GOOGLE_API_KEY": "short"}})
    assert settings.describe_key("MISTRAL_API_KEY") == "not set"
    assert settings.describe_key("GOOGLE_API_KEY") == "… (config.json)"
