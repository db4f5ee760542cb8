"""One file for each rule, found by being here. Its sentences are in `report/sentences`.

Its docstring is its entry in docs/rules.md, which `scripts/manual.py` writes.
"""

from importlib import import_module
from pkgutil import iter_modules

from markov_fast.analysis.diagnosis.rule import LoopRule, SignalRule
from markov_fast.analysis.diagnosis.rules._kinds import CauseRule, SubjectRule

_NAMES = [it.name for it in iter_modules(__path__) if not it.name.startswith("_")]
_FOUND = {name: import_module(f"{__name__}.{name}").RULE for name in _NAMES}
_ORDERED = sorted(_FOUND.items(), key=lambda entry: entry[1].order)

SIGNALS = {name: rule for name, rule in _ORDERED if isinstance(rule, SignalRule)}
LOOPS = {name: rule for name, rule in _ORDERED if isinstance(rule, LoopRule)}
SUBJECT_RULES = {name: rule for name, rule in _ORDERED if isinstance(rule, SubjectRule)}
CAUSE_RULES = {name: rule for name, rule in _ORDERED if isinstance(rule, CauseRule)}
