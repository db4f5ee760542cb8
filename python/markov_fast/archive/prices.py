"""What a model's tokens cost on a day: the user's prices, or else those of `genai-prices`."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from os import fspath
from typing import TYPE_CHECKING, NamedTuple, Self

from markov_fast.archive.price_file import KINDS, PriceList, own_prices
from markov_fast.errors import MarkovWarning

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo, ModelPrice

_MILLION = 1e6
_CHEAPEST_OUTPUT = 0.02
_FIRST_DAY = datetime(1970, 1, 1, tzinfo=UTC)
# These name a server of the user's own, which bills nothing for a model that others sell.
_SELF_HOSTED = ("ollama", "ollama_chat", "hosted_vllm", "vllm", "lm_studio", "llamafile", "local")


class Tier(NamedTuple):
    """Dollars a token, for a request with more input than `above`."""

    above: float
    input: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    output: float


@dataclass(frozen=True)
class Prices:
    own: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    file: str | None = None

    @classmethod
    def of(cls, given: PriceList | None) -> Self:
        if given is None:
            return cls()
        own = own_prices(given)
        if cheap := [name for name, it in own.items() if _seems_per_thousand(name, it["output"])]:
            warnings.warn(
                f"The prices of {', '.join(map(repr, cheap))} look like those of a thousand "
                "tokens, but are taken to be for a million.",
                MarkovWarning,
                stacklevel=2,
            )
        return cls(own, None if isinstance(given, Mapping) else fspath(given))

    def tiers(self, wanted: Sequence[tuple[str, int | None]]) -> list[tuple[Tier, ...]]:
        """For each model and day since 1970; none for an unknown model. No day means today."""
        today = (datetime.now(UTC) - _FIRST_DAY).days
        return [self._on(model, today if day is None else day) for model, day in wanted]

    def own_name(self, model: str) -> str | None:
        """The user's entry for a model: by its name, or else without its provider or its date."""
        full = model.strip().lower()
        bare = full.rpartition("/")[2]
        undated = re.sub(r"[-@](\d{8}|\d{4}-\d\d-\d\d)$", "", bare)
        return next((name for name in (full, bare, undated) if name in self.own), None)

    def _on(self, model: str, day: int) -> tuple[Tier, ...]:
        if (name := self.own_name(model)) is None:
            return _published(model, day)
        own = {kind: price / _MILLION for kind, price in self.own[name].items()}
        if "cache_write" in own and "cache_write_1h" not in own:
            own["cache_write_1h"] = max(own["cache_write"], 2 * own["input"])
        if len(own) < len(KINDS):
            # The cache keeps its published proportion to input, or else costs the same as input.
            known = next((tier for tier in _published(model, day) if tier.input), None)
            for kind in KINDS:
                own.setdefault(
                    kind, own["input"] * (getattr(known, kind) / known.input if known else 1)
                )
        return (Tier(0, **own),)


def _seems_per_thousand(model: str, output: float) -> bool:
    """No discount comes to 99%, and hardly any model is sold for a cent."""
    published = _published(model, (datetime.now(UTC) - _FIRST_DAY).days)
    return 0 < output < (published[0].output * _MILLION / 100 if published else _CHEAPEST_OUTPUT)


@lru_cache(maxsize=1 << 14)
def _published(model: str, day: int) -> tuple[Tier, ...]:
    if not model or (found := _model(model)) is None:
        return ()
    # Where the price depends on the hour, the higher one holds for the whole day.
    hours = (_FIRST_DAY + timedelta(day, hours=hour) for hour in range(0, 24, 2))
    distinct = {id(prices): prices for prices in map(found.get_prices, hours)}
    return max(map(_tiers, distinct.values()))


def _tiers(prices: ModelPrice) -> tuple[Tier, ...]:
    from genai_prices.types import TieredPrices

    stated = {kind: getattr(prices, f"{kind}_mtok", None) for kind in KINDS}
    if stated["input"] is None or stated["output"] is None:
        return ()
    tiered = [price for price in stated.values() if isinstance(price, TieredPrices)]

    def rate(above: int, kind: str, otherwise: float = 0) -> float:
        price = stated[kind]
        if isinstance(price, TieredPrices):
            price = [price.base, *(it.price for it in price.tiers if it.start <= above)][-1]
        return otherwise if price is None else float(price) / _MILLION

    def tier(above: int) -> Tier:
        fresh = rate(above, "input")
        written = rate(above, "cache_write", fresh)
        for_an_hour = rate(above, "cache_write_1h", 2 * fresh if written > fresh else written)
        read = rate(above, "cache_read", fresh)
        return Tier(above, fresh, read, written, for_an_hour, rate(above, "output"))

    return tuple(map(tier, sorted({0, *(it.start for price in tiered for it in price.tiers)})))


@lru_cache(maxsize=1 << 12)
def _model(name: str) -> ModelInfo | None:
    for provider, model in _spellings(name):
        with suppress(LookupError):
            return _bundled().find_provider_model(model, None, provider, None)[1]
    return None


def _spellings(name: str) -> Iterator[tuple[str | None, str]]:
    """Harnesses put providers and gateways before a model's name, as in `openrouter/openai/o3`."""
    parts = re.sub(r"\[\w+\]$", "", name.strip().lower()).removeprefix("@").split("/")
    if parts[0] in _SELF_HOSTED:
        return
    for at in range(1, len(parts)):
        yield parts[at - 1], "/".join(parts[at:])
    yield None, parts[-1]
    if re.match(r"([a-z-]+\.){1,2}[a-z]", parts[-1]):
        yield "aws", parts[-1]


@cache
def _bundled() -> DataSnapshot:
    """Not the library's current snapshot, which other code may have updated from the network."""
    from genai_prices.data import providers
    from genai_prices.data_snapshot import DataSnapshot

    return DataSnapshot(providers, from_auto_update=False)
