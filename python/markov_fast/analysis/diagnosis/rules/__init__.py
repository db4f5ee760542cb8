"""One file for each rule, found by being here. Its words are in `report/sentences/phrases.py`."""

from importlib import import_module
from pkgutil import iter_modules

from markov_fast.analysis.diagnosis.rule import LoopRule, SignalRule

_FOUND = {it.name: import_module(f"{__name__}.{it.name}").RULE for it in iter_modules(__path__)}
_ORDERED = sorted(_FOUND.items(), key=lambda entry: entry[1].order)

SIGNALS = {name: rule for name, rule in _ORDERED if isinstance(rule, SignalRule)}
LOOPS = {name: rule for name, rule in _ORDERED if isinstance(rule, LoopRule)}
