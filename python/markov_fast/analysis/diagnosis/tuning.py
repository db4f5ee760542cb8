"""What a user can set about a diagnosis."""

import math
import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import TypeAlias

from markov_fast.analysis.diagnosis.rules import SIGNALS
from markov_fast.errors import InputError

Globs: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Tuning:
    def __init__(self, thresholds: Mapping[str, float] | None, knowledge: Globs | None) -> None:
        if not isinstance(thresholds, Mapping | None):
            raise InputError(f"thresholds must map signals to numbers, not be {thresholds!r}.")
        self.thresholds = {name: rule.threshold for name, rule in SIGNALS.items()}
        self.thresholds.update(_threshold(*given) for given in (thresholds or {}).items())
        if isinstance(knowledge, Iterable) and not isinstance(knowledge, str | bytes):
            self.knowledge = list(map(_glob, knowledge))
        else:
            self.knowledge = [] if knowledge is None else [_glob(knowledge)]


def _threshold(given: object, value: object) -> tuple[str, float]:
    name = str(given).strip().lower().replace("-", "_").replace(" ", "_")
    if name not in SIGNALS:
        raise InputError(f"threshold: no signal is called {given!r}. Use {', '.join(SIGNALS)}.")
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if SIGNALS[name].is_share and not 0 <= number <= 1:
        raise InputError(f"threshold: {name} takes a share from 0 to 1, not {value!r}.")
    if not SIGNALS[name].is_share and not 1 <= number < math.inf:
        raise InputError(f"threshold: {name} takes an amplification of 1 or more, not {value!r}.")
    return name, number


def _glob(given: object) -> str:
    glob = os.fspath(given) if isinstance(given, os.PathLike) else given
    if not isinstance(glob, str) or not glob.strip("./\\~ "):
        raise InputError(f"knowledge: expected a pattern such as 'docs/*.md', not {given!r}.")
    return glob.encode(errors="replace").decode()
