"""A taxonomy as plain data: checked, laid over the one it extends, and handed to the core."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from markov_fast.errors import TaxonomyError
from markov_fast.taxonomy._checks import (
    as_flag,
    as_name,
    as_names,
    as_pattern,
    expect,
    one_of,
    respelled,
    with_keys,
)
from markov_fast.taxonomy._patterns import translate

FORMAT_VERSION = 1
ROLES = ("explore", "search", "knowledge", "change", "check", "dependency")
KEYS = (
    *("version", "name", "extends", "states", "fallback", "tool_states", "precedence"),
    *("roles", "clusters", "rules", "actions", "paths", "programs"),
)
_RULE_KEYS = ("state", "action", "tool", "tool_pattern", "input", "housekeeping", "polling")
_PATH_KEYS = ("state", "action", "when", "pattern")
_CHECKS: Mapping[str, Any] = {
    "state": as_name,
    "tool": as_names,
    "action": lambda value, place: as_name(value, place).lower(),
    "when": lambda value, place: [name.lower() for name in as_names(value, place)],
    **dict.fromkeys(("input", "tool_pattern", "pattern"), as_pattern),
    **dict.fromkeys(("housekeeping", "polling"), as_flag),
}

Table = Mapping[str, Any]


@dataclass(frozen=True)
class Rule:
    """Gives `state` to the calls that meet all of its conditions.

    `tool` is an exact name, or several. `tool_pattern` and `input` are regular expressions,
    searched for in the tool's name and in its input. `housekeeping` marks a change that only
    tidies up, and `polling` a call that it is no fault to repeat.
    """

    state: str
    _: KW_ONLY
    tool: str | Sequence[str] | None = None
    input: str | re.Pattern[str] | None = None
    tool_pattern: str | re.Pattern[str] | None = None
    housekeeping: bool = False
    polling: bool = False


@dataclass(frozen=True)
class Definition:
    """Rules, paths and program tables each carry the `place` where they were written."""

    name: str = "custom"
    states: tuple[str, ...] = ()
    fallback: str = "OTHER"
    tool_states: bool = False
    precedence: tuple[str, ...] = ()
    roles: dict[str, tuple[str, ...]] = field(default_factory=dict)
    clusters: dict[str, tuple[str, ...]] = field(default_factory=dict)
    actions: dict[str, str] = field(default_factory=dict)
    rules: tuple[Table, ...] = ()
    paths: tuple[Table, ...] = ()
    programs: tuple[Table, ...] = ()

    def all_rules(self, knowledge: Table) -> list[Table]:
        return [*self.rules, *knowledge.get("rules", ())]

    def additions(self, base: "Definition") -> dict[str, Any]:
        """Whatever decides states and is not as in `base`, wherever it was written."""

        def own(entries: Sequence[Table], inherited: Sequence[Table]) -> list[Table]:
            known = [_placeless(entry) for entry in inherited]
            return [entry for entry in map(_placeless, entries) if entry not in known]

        first = len(self.precedence) - len(base.precedence)
        is_ranked_as_base = self.precedence[first:] == base.precedence
        return {
            "states": sorted(set(self.states) - set(base.states)),
            "fallback": self.fallback,
            "tool_states": self.tool_states,
            "precedence": self.precedence[:first] if is_ranked_as_base else self.precedence,
            "actions": sorted(self.actions.items() - base.actions.items()),
            "rules": own(self.rules, base.rules),
            "paths": own(self.paths, base.paths),
            "programs": own(self.programs, base.programs),
        }

    def spec(self, knowledge: Table) -> dict[str, Any]:
        """What the core compiles. `knowledge` is empty unless actions are mapped to states."""
        spec = {
            "states": self.states,
            "fallback": self.fallback,
            "tool_states": self.tool_states,
            "precedence": self.precedence,
            "rules": [_translated(rule) for rule in self.all_rules(knowledge)],
        }
        if not knowledge:
            return spec
        actions = [
            {
                "name": name,
                "state": self.actions.get(name, self.fallback),
                "housekeeping": name in knowledge["housekeeping"],
                "polling": name in knowledge["polling"],
            }
            for name in knowledge["actions"]
        ]
        programs = [
            {"place": "programs", "table": knowledge["programs"]},
            *map(dict, self.programs),
        ]
        return spec | {
            "actions": actions,
            "paths": [_translated(path) for path in (*self.paths, *knowledge["paths"])],
            "prose": knowledge["prose"],
            "shell": {key: knowledge[key] for key in ("inquiries", "usual_tasks", "naming")}
            | {"programs": programs},
        }


def _translated(entry: Table) -> Table:
    patterns = entry.keys() & {"input", "tool_pattern", "pattern"}
    return {**entry, **{key: translate(entry[key], entry["place"]) for key in patterns}}


def _placeless(entry: Table) -> Table:
    return {key: value for key, value in _translated(entry).items() if key != "place"}


def define(table: Table, origin: str, base: Definition, actions: Collection[str]) -> Definition:
    """Checks what a file or the constructor gave, and lays it over `base`."""
    version = table.get("version", FORMAT_VERSION)
    if version not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise TaxonomyError(
            f"{origin}: version is {version!r}, but this release reads taxonomy format "
            f"{FORMAT_VERSION}. Upgrade markov_fast, or write `version = {FORMAT_VERSION}`."
        )
    inherited = [state for state in base.states if state != base.fallback]
    written = as_names(table.get("states", ()), f"{origin}: states")
    own = [respelled(state, inherited) for state in written]
    fallback = as_name(table.get("fallback", base.fallback), f"{origin}: fallback")
    fallback = respelled(fallback, [*inherited, *own])
    if len(set(own)) < len(own):
        repeated = next(state for state in own if own.count(state) > 1)
        raise TaxonomyError(f"{origin}: states names {repeated!r} twice. Remove one.")
    states = dict.fromkeys([*inherited, *own, fallback])

    def state(name: object, place: str) -> str:
        fix = "Add it to `states`, or use one of"
        return one_of(as_name(name, place), states, place, "state", fix)

    def declared(value: object, place: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(state(name, place) for name in as_names(value, place)))

    def section(key: str, check: Callable[[object, str], Any]) -> dict[str, Any]:
        entries = expect(table.get(key, {}), Mapping, f"{origin}: {key}", "a table")
        return {
            as_name(name, f"{origin}: {key}"): check(value, f"{origin}: {key}.{name}")
            for name, value in entries.items()
        }

    roles = with_keys(section("roles", declared), ROLES, f"{origin}: roles", "role")
    clusters = section("clusters", declared)
    mapped = with_keys(section("actions", state), actions, f"{origin}: actions", "action")
    rules, paths = read_rules(table, origin), read_paths(table, origin)
    for entry in (*rules, *paths):
        if "state" in entry:
            entry["state"] = state(entry["state"], entry["place"])
    if (paths or "programs" in table) and not (mapped or base.actions):
        raise TaxonomyError(
            f"{origin}: `paths` and `programs` add to the built-in knowledge of tools, which this "
            'taxonomy does not use. Extend "coding", or map `actions` to states.'
        )
    # States left out of the order come first: a user adds a state in order to see it.
    precedence = declared(table.get("precedence", ()), f"{origin}: precedence")
    unranked = [name for name in own if name not in base.precedence and name != fallback]
    ranked = [fallback if name == base.fallback else name for name in base.precedence]
    programs = {"place": f"{origin}: programs", "table": table.get("programs")}
    return Definition(
        name=as_name(table.get("name", "custom"), f"{origin}: name"),
        states=tuple(states),
        fallback=fallback,
        tool_states=as_flag(table.get("tool_states", base.tool_states), f"{origin}: tool_states"),
        precedence=tuple(dict.fromkeys([*precedence, *unranked, *ranked, fallback])),
        roles={role: names for role, names in (base.roles | roles).items() if names},
        clusters={key: names for key, names in (base.clusters | clusters).items() if names},
        actions=base.actions | mapped,
        rules=(*rules, *base.rules),
        paths=(*paths, *base.paths),
        programs=(*base.programs, programs) if "programs" in table else base.programs,
    )


def read_rules(table: Table, origin: str) -> list[dict[str, Any]]:
    return _entries(table.get("rules", ()), _RULE_KEYS, origin, "rule")


def read_paths(table: Table, origin: str) -> list[dict[str, Any]]:
    paths = _entries(table.get("paths", ()), _PATH_KEYS, origin, "path")
    for path in paths:
        if not {"when", "pattern"} <= path.keys():
            raise TaxonomyError(f"{path['place']}: give both `when` and `pattern`.")
    return paths


def _entries(given: object, keys: Sequence[str], origin: str, noun: str) -> list[dict[str, Any]]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise TaxonomyError(f"{origin}: {noun}s must be a list. In TOML, write [[{noun}s]].")
    entries = []
    for number, entry in enumerate(given, 1):
        place = f"{origin}: {noun} {number}"
        fields = vars(entry) if isinstance(entry, Rule) else entry
        expect(fields, Mapping, place, f"a {noun}")
        checked = {
            key: _CHECKS[key](value, f"{place}: {key}")
            for key, value in with_keys(fields, keys, place).items()
            if value is not None
        }
        if ("state" in checked) == ("action" in checked):
            raise TaxonomyError(f"{place}: give either a `state` or an `action`.")
        entries.append({"place": place, **checked})
    return entries
