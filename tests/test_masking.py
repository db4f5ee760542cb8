"""Shapes in which secrets are written, and harmless text that looks like them."""

import pytest

from markov_fast._sanitize import masked

SECRET = "hunter2hunter2hunter2xy"


@pytest.mark.parametrize(
    "shape",
    [
        "MYSQL_PWD=%s mysql shop",
        "API_KEY_PROD=%s",
        "Server=db;Uid=sa;Pwd=%s;",
        'os.environ["API_KEY"] = "%s"',
        "deploy --api_key %s",
        "deploy --secret-key %s",
        "docker login -u me -p %s example.test",
        "curl --user=me:%s example.test",
        "postgres://me:a@%s@db/shop",
        '{"Authorization": "Basic %s"}',
        "Authorization: ApiKey %s",
        "Cookie: sessionid=%s",
        "Cookie: theme=dark; sid=%s",
        "shpat_%s",
        "dckr_pat_%s",
    ],
)
def test_a_secret_is_masked(shape):
    assert "hunter2" not in masked(shape % SECRET)


@pytest.mark.parametrize(
    "text",
    [
        "PWD=/home/me/project1",
        "token_count = 1234567",
        "docker login --password-stdin example.test",
        "https://example.test:8080/users/@me",
        "Cookie: theme=dark",
    ],
)
def test_what_only_looks_like_one_is_kept(text):
    assert masked(text) == text
