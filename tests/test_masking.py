"""Shapes in which secrets are written, and harmless text that looks like them."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from markov_fast import errors
from markov_fast._sanitize import masked, masked_data, shortened

SECRET = "hunter2hunter2hunter2xy"
SHAPES = r"""
MYSQL_PWD=%s mysql shop
PGPASSWORD=%s psql
DB_PASS=%s
API_KEY_PROD=%s
API_KEY_OPENAI=%s
DB_PASSWORD_REPLICA='%s'
STRIPE_KEY=%s
SECRET_KEY_BASE: %s
Server=db;Uid=sa;Pwd=%s;
AccountKey=%s==;EndpointSuffix=x
os.environ["API_KEY"] = "%s"
os.environ['GITHUB_TOKEN']='%s'
os.environ.setdefault("API_KEY", "%s")
{\"command\": \"export TOKEN=\\\"%s\\\"\"}
{"clientSecret": "%s"}
'apiKey' => '%s'
password := "two words %s"
password = %s
<password>%s</password>
x-api-key: %s
https://example.test/a?access_token=%s&b=1
deploy --api_key %s
deploy --api-key=%s
deploy --secret-key %s
deploy --client-secret '%s'
aws configure set aws_secret_access_key %s
machine example.test login me password %s
docker login -u me -p %s example.test
docker login -p%s
docker login --password %s
mysql -u root -p%s shop
sshpass -p '%s' ssh box
redis-cli -h db -a %s
curl --user=me:%s example.test
curl -s "https://example.test/?a=1&b=2" -u 'me:%s'
curl -ume:%s example.test
postgres://me:a@%s@db/shop
postgres://me:%s@b@db/shop
redis://:%s@db
https://me:a/%s@example.test/
https://%s@example.test/shop.git
{"Authorization": "Basic %s"}
Authorization: ApiKey %s
Authorization: %s
Proxy-Authorization: Negotiate %s
-H 'X-Auth: Bearer %s'
Cookie: sessionid=%s
Cookie: theme=dark; sid=%s
Set-Cookie: csrftoken=%s; Path=/
curl -b 'session=%s'
shpat_%s
dckr_pat_%s
line\nghp_%s
sk-ant-api03-<id>-%s
xai-%s
eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.%s
https://hooks.slack.com/services/T0/B0/%s
-----BEGIN OPENSSH PRIVATE KEY----- %s
""".strip().split("\n")
HARMLESS = r"""
PWD=/home/me/project1
token_count = 1234567
max_token=100000
docker login --password-stdin example.test
https://example.test:8080/users/@me
git@github.com:me/shop.git ssh://git@example.test:22/a
Cookie: theme=dark
xai-grok-4-fast-reasoning-latest
pk_users_table_2024_01 npm_config_cache_directory sk-learn-issue-10297-fix
password=password, api_key=api_key)
token = self.next_token()
const token = process.env.GH_TOKEN!; kwargs['password'] = settings_dict['PASSWORD']
APIKey: PostHogAPIKey, "Authorization: Bearer #{helper.token}"
Two-pass: summarize first
token: Optional[str] = None
api_key = os.environ["API_KEY"]
API_KEY=$API_KEY TOKEN=${TOKEN} --api-key API_KEY
Unexpected token: identifier
pass the --token option, for bearer authentication
"FAIL_TO_PASS": "tests/test_a1.py"
API_KEY_FILE=/run/secrets/key1 SECRET_NAME=billing2024
TOKEN_TTL=86400000000 TOKEN_ENCODING=cl100k_base SORT_KEY=created_at AUTH=https://sso2.example.test
["api_key", "base_url2", "token", "refresh_token"]
docker run --name mysql -p3306:3306 mysql:8
pytest tests/login -p no:cacheprovider
commit 83cc426a1b2c3d4e5f60718293a4b5c6d7e8f901
""".strip().split("\n")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_secret_is_masked_wherever_the_text_is_cut(shape):
    text = shape % SECRET
    assert "hunter" not in masked(text, keeps_ids=True)
    assert masked(masked(text)) == masked(text)
    assert not any("hun" in shortened(text, width) for width in range(1, len(text) + 1))


@pytest.mark.parametrize(
    "shape",
    [
        "API_KEY_EU=%s",
        "OPENAI_KEY=%s",
        "ENV API_KEY %s",
        "java -Dshop.api.key=%s -jar shop.jar",
        "CREATE USER ann IDENTIFIED BY '%s';",
        'os.environ["DB_PASSWORD_PRIMARY"] = "%s"',
        'os.environ.setdefault("API_KEY", "%s")',
        '["deploy", "--api_key", "%s"]',
        "curl -fsSu me:%s example.test",
    ],
)
def test_a_short_secret_is_masked(shape):
    assert masked(shape % "Zq7rTw9xKp") == shape % "[masked]"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("MYSQL_PWD=root mysql shop", "MYSQL_PWD=[masked] mysql shop"),
        ("Uid=sa;Pwd=secret;Port=1", "Uid=sa;Pwd=[masked];Port=1"),
        ("f(api_key='a1b2c3&d'), b", "f(api_key='[masked]'), b"),
        ("ran `TOKEN=a1b2c3d4`.", "ran `TOKEN=[masked]`."),
        ("sshpass -p abc ssh -p 2222 box", "sshpass -p [masked] ssh -p 2222 box"),
        ("AKIAIOSFODNN7EXAMPLE \udc80", "[masked] \\udc80"),
    ],
)
def test_only_the_secret_goes(text, shown):
    assert masked(text) == shown


@pytest.mark.parametrize("text", HARMLESS)
def test_what_only_looks_like_one_is_kept(text):
    assert masked(text) == text


PIECES = (
    "password token Cookie Authorization Basic curl login mysql -p -u --api-key sk- eyJ AKIA "
    "-----BEGIN -----END PRIVATE KEY :// @ : = => \" ' \\ < > </ <id> , ; / . é … ” a1B2c3D4"
)


@given(st.lists(st.sampled_from([*PIECES.split(), " ", "\n"]), max_size=12))
def test_any_text_can_be_masked(pieces):
    text = "".join(pieces)
    assert masked(text) == text or "[masked]" in masked(text)


@pytest.mark.parametrize("piece", ["sk-", "key=", "://a:", "cookie:a=", "curl -u", "eyJa-", "a"])
def test_many_near_misses_are_masked(piece):
    # A search that is quadratic would run into the limit on every test's time.
    assert masked(f"{piece * 100_000} ghp_{SECRET}").endswith(" [masked]")


def test_data_keeps_its_ids_and_all_its_entries():
    random = "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE"
    data = {f"ghp_{SECRET}": [random, 1], f"gho_{SECRET}": f"--token {SECRET}"}
    assert masked(random) == "[masked]"
    assert masked_data(data) == {"[masked]": [random, 1], "[masked] (2)": "--token [masked]"}


@pytest.mark.parametrize("name", [name for name in vars(errors) if name[0].isupper()])
def test_every_error_and_warning_masks_and_escapes(name):
    raised = getattr(errors, name)(f"a\x1b[2J\nghp_{SECRET}")
    for each in (raised, pickle.loads(pickle.dumps(raised))):
        assert str(each) == "a\\x1b[2J\n[masked]"
        assert SECRET not in repr(each)
