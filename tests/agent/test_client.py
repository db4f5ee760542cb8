import asyncio
import os
import threading

import pytest
from scripted import HANG, Raw

from markov_fast.agent import Budget, ModelClient, Prompt, Stopped
from markov_fast.agent.providers import ModelId
from markov_fast.errors import InputError

PROMPT = Prompt("the system text", "the user text", {"type": "object"})
KEY = "sk-secret-0123456789abcd"


def test_the_guard_refuses_other_hosts(guard):
    with pytest.raises(PermissionError):
        guard.check("socket.getaddrinfo", ("elsewhere.invalid", 443))
    assert guard.refused.pop() == "elsewhere.invalid"


@pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")
@pytest.mark.parametrize(
    ("name", "path", "cost"),
    [  # 1,000 tokens in and 100 out, at list prices of $2.50 and $10, or $3 and $15, a million.
        ("openai:gpt-4o", "/v1/chat/completions", 0.0035),
        ("anthropic:claude-sonnet-4-5", "/v1/messages", 0.0045),
        ("mistral:unlisted", "/v1/chat/completions", None),
        ("google:unlisted", "/v1beta/models/unlisted:generateContent", None),
        ("openrouter:some/unlisted", "/v1/chat/completions", None),
        ("local:any", "/v1/chat/completions", 0),
    ],
)
def test_each_provider_is_retried_counted_and_priced(server, name, path, cost):
    os.environ[ModelId.parse(server.model(name)).key_variable] = KEY
    server.script = [Raw(429), Raw(503), Raw(200, b"{not json"), "hello"]
    client = ModelClient(server.model(name), backoff=0)
    completion = client.complete(PROMPT)
    assert completion.text == "hello"
    assert (completion.usage.input_tokens, completion.usage.output_tokens) == (1000, 100)
    assert completion.usage.cost_usd == pytest.approx(cost)
    assert (client.calls, client.requests, len(server.seen)) == (1, 4, 4)
    seen = server.seen[-1]
    assert seen.path.split("?")[0] == path
    assert any(KEY in value for value in seen.headers.values())
    assert "the system text" in seen.text
    assert "the user text" in seen.text


def test_a_local_server_gets_the_schema_and_no_other_providers_key(server):
    os.environ["OPENAI_API_KEY"] = KEY
    server.script = ["hello"]
    ModelClient(server.model("local:any")).complete(PROMPT)
    assert KEY not in str(server.seen[0].headers)
    assert server.seen[0].body["response_format"]["json_schema"]["schema"] == PROMPT.schema


def test_a_refused_key_is_not_retried_or_shown(server):
    os.environ["OPENAI_API_KEY"] = KEY
    server.script = [Raw(401, b'{"error": {"message": "Wrong key: %s"}}' % KEY.encode())]
    with pytest.raises(Stopped, match=r"HTTP 401 \(check OPENAI_API_KEY\): Wrong key: sk-…abcd$"):
        ModelClient(server.model()).complete(PROMPT)
    assert len(server.seen) == 1


def test_waits_double_unless_the_server_names_one(server, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda wait: waits.append(wait) or sleep(0))
    monkeypatch.setattr("random.uniform", lambda *_: 1)
    server.script = [Raw(503), Raw(503), Raw(429, headers={"Retry-After": "17"}), Raw(503)]
    with pytest.raises(Stopped, match="after 4 attempts: HTTP 503"):
        ModelClient(server.model(), attempts=4).complete(PROMPT)
    assert [wait for wait in waits if wait] == [1, 2, 17]


def test_cancelling_abandons_a_hung_request(server):
    server.script, budget = [HANG], Budget()
    threading.Timer(0.3, budget.cancel).start()
    with pytest.raises(Stopped, match="Cancelled"):
        budget.call(ModelClient(server.model()), PROMPT)


def test_it_works_inside_an_event_loop(server):
    async def notebook_cell():
        return ModelClient(server.model()).complete(PROMPT).text

    server.script = ["hello"]
    assert asyncio.run(notebook_cell()) == "hello"


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        ("gpt-4o", "provider:model-id"),
        ("openai:", "provider:model-id"),
        ("opnai:gpt-4o", "unknown provider 'opnai'"),
        ("local:tiny", "needs its URL"),
        ("local:tiny@localhost:8080", "written like"),
        ("local:tiny@http://me:word@localhost/v1", "no password"),
        ("mistral:mistral-large-4", "Set MISTRAL_API_KEY"),
    ],
)
def test_an_unusable_model_is_explained(model, advice):
    with pytest.raises(InputError, match=advice):
        ModelClient(model)
