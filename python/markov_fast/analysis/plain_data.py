"""Results as plain JSON data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Literal, TypeAlias

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Undefined:
    """Stands where a figure cannot be given, and says why. It is false, and null in JSON."""

    reason: str

    def __bool__(self) -> Literal[False]:
        return False


Figure: TypeAlias = float | Undefined


def to_dict(result: object) -> dict[str, Any]:
    """A result's fields, with `undefined: {path: reason}` for each null that stands for a figure.

    Fields that begin with an underscore or are kept out of the repr are left out, and one that
    ends with an underscore loses it.
    """
    undefined: dict[str, str] = {}
    data = _plain(result, "", undefined)
    return {"schema_version": SCHEMA_VERSION, **data, "undefined": undefined}


def _plain(value: Any, path: str, undefined: dict[str, str]) -> Any:
    def within(key: object, part: object) -> Any:
        return _plain(part, f"{path}.{key}" if path else str(key), undefined)

    if type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value)):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        value = Undefined("it is infinite" if math.isinf(value) else "it cannot be computed")
    if isinstance(value, Undefined):
        undefined[path] = value.reason
        return None
    if is_dataclass(value):
        names = (it.name for it in fields(value) if it.repr and not it.name.startswith("_"))
        value = {name.removesuffix("_"): getattr(value, name) for name in names}
    if isinstance(value, Mapping):
        return {str(key): within(key, part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [within(position, part) for position, part in enumerate(value)]
    return value
