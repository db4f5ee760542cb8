"""Models behind HTTP, through pydantic-ai.

A request gets 180 s and six attempts. Timeouts, lost connections, damaged responses and HTTP 408,
409, 429 and 5xx are retried after 1, 2, 4... s, or as the server asks, up to 60 s. Prices come from
the provider's response, or else from pydantic-ai's table.
"""

import asyncio
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from threading import Event, Lock
from typing import TYPE_CHECKING, Any

from markov_fast.agent.providers import ModelId, redact, secrets
from markov_fast.agent.runtime import Completion, Prompt, Stopped, Usage, clip
from markov_fast.errors import InputError

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelResponse
    from pydantic_ai.models import Model

_POLL_SECONDS = 0.05
_LONGEST_WAIT_SECONDS = 60.0
# The SDKs' modules import each other, which two threads cannot safely begin at once.
_CONNECTING = Lock()


class ModelClient:
    """A model named `provider:model-id`, or `provider:model-id@URL` for another server.

    `timeout` bounds each of the `attempts`; waits between them start at `backoff` seconds and
    double. `calls` counts questions asked, and `requests` the HTTP requests that they took.
    """

    def __init__(
        self,
        model: str,
        *,
        timeout: float = 180.0,
        attempts: int = 6,
        backoff: float = 1.0,
        on_retry: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._id = ModelId.parse(model)
        if advice := self._id.missing_key():
            raise InputError(advice)
        if not (timeout > 0 and attempts > 0 and backoff >= 0):
            raise InputError("timeout and attempts must be above zero, and backoff not below it")
        self._key = self._id.key() or "none"
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{self._id.key_variable} holds characters that no key has")
        self._timeout, self._attempts, self._backoff = timeout, attempts, backoff
        self._on_retry = on_retry
        self.calls = 0
        self.requests = 0

    def __str__(self) -> str:
        return str(self._id)

    def complete(self, prompt: Prompt, /) -> Completion:
        self.calls += 1
        abandoned = Event()
        # A thread of its own, since the caller's may have an event loop, as in a notebook.
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(asyncio.run, self._unless(abandoned, prompt))
            try:
                while not wait([answer], _POLL_SECONDS).done:
                    prompt.checkpoint()
            finally:
                abandoned.set()
        return answer.result()

    async def _unless(self, abandoned: Event, prompt: Prompt) -> Completion:
        task = asyncio.create_task(self._persist(prompt))
        while not (task.done() or abandoned.is_set()):
            await asyncio.wait([task], timeout=_POLL_SECONDS)
        task.cancel()
        return await task

    async def _persist(self, prompt: Prompt) -> Completion:
        with _CONNECTING:
            connection = _connect(self._id, self._key)
        async with connection as model:
            attempt = 0
            while True:
                attempt += 1
                self.requests += 1
                try:
                    response = await asyncio.wait_for(self._request(model, prompt), self._timeout)
                    return Completion(response.text or "", self._usage(response))
                # Each provider's SDK has its own ways to fail on a malformed response.
                except Exception as error:
                    fault = self._describe(error)
                    if attempt == self._attempts or not _may_pass(error):
                        tries = f" after {attempt} attempts" if attempt > 1 else ""
                        raise Stopped("model_error", f"{self} failed{tries}: {fault}") from None
                    pause = self._backoff * 2 ** (attempt - 1) * random.uniform(0.75, 1.25)
                    pause = getattr(error, "retry_after", None) or pause
                pause = min(pause, _LONGEST_WAIT_SECONDS)
                self._on_retry(f"{fault}; trying again in {pause:.0f} s")
                await asyncio.sleep(pause)

    async def _request(self, model: "Model", prompt: Prompt) -> "ModelResponse":
        from pydantic_ai.direct import model_request
        from pydantic_ai.messages import ModelRequest, SystemPromptPart, UserPromptPart
        from pydantic_ai.settings import ModelSettings

        settings = ModelSettings(timeout=self._timeout)
        if self._id.provider in ("openai", "anthropic", "openrouter", "local"):
            settings["max_retries"] = 0
        if self._id.provider == "anthropic":
            # It needs a bound, and the default is the model's own, far beyond any one step.
            settings["max_tokens"] = 16_000
        if self._id.provider == "local":
            # Small models need their output constrained. Hosted providers' strict schemas cannot
            # express a map, so those models follow the prompt instead.
            shape = {"name": "answer", "schema": prompt.schema}
            settings["extra_body"] = {
                "response_format": {"type": "json_schema", "json_schema": shape}
            }
        request = ModelRequest([SystemPromptPart(prompt.system), UserPromptPart(prompt.user)])
        return await model_request(model, [request], model_settings=settings, instrument=False)

    def _usage(self, response: "ModelResponse") -> Usage:
        cost = 0 if self._id.provider == "local" else response.usage.cost
        if cost is None:
            with suppress(LookupError, ValueError):
                cost = response.cost().total_price
        price = None if cost is None else float(cost)
        return Usage(response.usage.input_tokens, response.usage.output_tokens, price)

    def _describe(self, error: Exception) -> str:
        from pydantic_ai.exceptions import ModelHTTPError, ModelTimeoutError

        if isinstance(error, TimeoutError | ModelTimeoutError):
            return f"no answer in {self._timeout:g} s"
        text = str(error) or type(error).__name__
        if isinstance(error, ModelHTTPError):
            body: Any = error.body
            for name in ("error", "message"):
                body = body.get(name, body) if isinstance(body, dict) else body
            advice = f" (check {self._id.key_variable})" if error.status_code in (401, 403) else ""
            text = f"HTTP {error.status_code}{advice}: {body}"
        return " ".join(clip(redact(text, [self._key, *secrets()]), 400).split()).rstrip(".")


def _may_pass(error: Exception) -> bool:
    from pydantic_ai.exceptions import ModelHTTPError, ModelQuotaExceededError, UserError

    if isinstance(error, ModelQuotaExceededError | UserError):
        return False
    if isinstance(error, ModelHTTPError):
        return error.status_code in (408, 409, 429) or error.status_code >= 500
    return True


def _connect(model: ModelId, key: str) -> "Model":
    """Each SDK takes about a second to import, so only the one in use is."""
    name, url = model.name, model.base_url
    if model.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(name, provider=AnthropicProvider(api_key=key, base_url=url))
    if model.provider == "mistral":
        from pydantic_ai.models.mistral import MistralModel
        from pydantic_ai.providers.mistral import MistralProvider

        return MistralModel(name, provider=MistralProvider(api_key=key, base_url=url))
    if model.provider == "google":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(name, provider=GoogleProvider(api_key=key, base_url=url))
    if model.provider == "openrouter":
        from pydantic_ai.models.openrouter import OpenRouterModel
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        return OpenRouterModel(name, provider=OpenRouterProvider(api_key=key, base_url=url))
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return OpenAIChatModel(name, provider=OpenAIProvider(api_key=key, base_url=url))
