"""A user's own prices: for each model, dollars for a million tokens of each kind."""

import json
import tomllib
from collections.abc import Mapping
from os import PathLike, fspath
from typing import TypeAlias

from markov_fast._files import decoded, expanded
from markov_fast.errors import InputError, SourceNotFoundError

PriceList: TypeAlias = str | PathLike[str] | Mapping[str, Mapping[str, float]]

KINDS = ("input", "cache_read", "cache_write", "cache_write_1h", "output")
_EXAMPLE = '{"my-model": {"input": 3, "cache_read": 0.3, "cache_write": 3.75, "output": 15}}'
# No model comes near either bound, in dollars a million tokens. Prices for one token are below it.
_LEAST, _MOST = 2e-4, 1e5


def own_prices(given: PriceList) -> dict[str, dict[str, float]]:
    """By the model's name in lower case."""
    if isinstance(given, Mapping):
        return _checked(given, "prices")
    if not isinstance(given, str | PathLike):
        raise InputError(f"prices must be a file's name or a dict, not {type(given).__name__}.")
    return _checked(_parsed(fspath(given)), fspath(given))


def _parsed(name: str) -> object:
    def unrepeated(pairs: list[tuple[str, object]]) -> dict[str, object]:
        members: dict[str, object] = {}
        for key, value in pairs:
            if key in members:
                raise InputError(f"{name}: {key!r} is given twice.")
            members[key] = value
        return members

    try:
        text = decoded(expanded(name).read_bytes())
    except FileNotFoundError:
        raise SourceNotFoundError(f"{name}: there is no such price file.") from None
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"{name}: the price file cannot be read: {cause}.") from None
    if name.lower().endswith((".csv", ".tsv", ".yaml", ".yml")):
        raise InputError(f"{name}: a price file is TOML or JSON, as in {_EXAMPLE}.")
    is_json = name.lower().endswith(".json") or text.lstrip().startswith("{")
    try:
        return json.loads(text, object_pairs_hook=unrepeated) if is_json else tomllib.loads(text)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        language = "JSON" if is_json else "TOML"
        raise InputError(f"{name}: the price file is not valid {language}: {error}.") from None


def _checked(models: object, name: str) -> dict[str, dict[str, float]]:
    if not isinstance(models, Mapping) or not models:
        raise InputError(f"{name}: there are no models with prices, as in {_EXAMPLE}.")
    checked = {}
    for model, prices in models.items():
        key = str(model).strip().lower()
        if not key or key in checked:
            problem = "is given twice" if key else "has no name"
            raise InputError(f"{name}: the model {model!r} {problem}.")
        checked[key] = _of_model(prices, f"{name}: model {model!r}")
    return checked


def _of_model(prices: object, place: str) -> dict[str, float]:
    if not isinstance(prices, Mapping):
        raise InputError(f"{place} needs a price for each kind of token, as in {_EXAMPLE}.")
    checked = {}
    for key, price in prices.items():
        kind = str(key).lower().removesuffix("_mtok")
        if kind not in KINDS:
            hint = " In TOML, put a name that has a dot in quotes." * isinstance(price, Mapping)
            raise InputError(f"{place}: {key!r} is no kind of token. Use {', '.join(KINDS)}.{hint}")
        if kind in checked:
            raise InputError(f"{place}: {kind} is given twice.")
        is_number = isinstance(price, int | float) and not isinstance(price, bool)
        if not is_number or not 0 <= price <= _MOST:
            raise InputError(
                f"{place}: {key} is {price!r}, not a price in dollars for a million tokens."
            )
        checked[kind] = float(price)
    if missing := [kind for kind in ("input", "output") if kind not in checked]:
        raise InputError(f"{place} has no price for {' or '.join(missing)}.")
    if any(0 < price < _LEAST for price in checked.values()):
        raise InputError(f"{place}: these look like prices for one token. Give them for a million.")
    if checked.get("cache_read", 0) > checked["input"]:
        raise InputError(f"{place}: cache_read costs more than input. Are they swapped?")
    if 0 < checked.get("cache_write", 0) < checked.get("cache_read", 0):
        raise InputError(f"{place}: cache_read costs more than cache_write. Are they swapped?")
    return checked
