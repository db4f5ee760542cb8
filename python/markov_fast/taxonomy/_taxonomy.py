"""The `Taxonomy` class, and how the rest of the package finds one."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from types import CellType, CodeType, MappingProxyType
from typing import Any, NoReturn, Self, TypeAlias

from markov_fast import _core
from markov_fast.errors import TaxonomyError
from markov_fast.taxonomy._definition import Definition, Rule, Table
from markov_fast.taxonomy._toml import BUILT_IN, built_in_name, extend, knowledge, read_definition

Function: TypeAlias = Callable[[str, str], str | None]
TaxonomyLike: TypeAlias = "Taxonomy | str | os.PathLike[str] | Function"
CallInput: TypeAlias = str | bytes | Mapping[str, Any] | Sequence[str] | None

_HOUSEKEEPING, _POLLING = 1, 2
# Saved counts carry these, so they stay as they are whatever becomes of the rules.
_BUILT_IN_DIGESTS = {"coding": "d31e8d6b4b1ee3a6", "flywheel": "e993bc167bf0d0ea"}


@dataclass(frozen=True)
class Explanation:
    """Why a call has its state. `reason` says it in a sentence."""

    state: str
    reason: str
    rule: str | None = None
    """Where the rule that matched is written."""
    action: str | None = None
    """What the built-in knowledge of tools and programs takes the call to do."""
    part: str | None = None
    """The part of a shell command that decided."""
    housekeeping: bool = False
    polling: bool = False

    def __str__(self) -> str:
        return f"{self.state}: {self.reason}"


class Taxonomy:
    """States, and ordered rules that give one to each tool call. The first match wins.

    With `extends`, the rules given here are tried before that taxonomy's, and the other arguments
    add to it. Each argument means what the key of that name does in a taxonomy file.
    """

    _classifier: _core.Classifier
    _definition: Definition
    _function: Function | None
    _knowledge: Table

    def __init__(
        self,
        states: Iterable[str] = (),
        rules: Iterable[Rule] = (),
        *,
        fallback: str | None = None,
        roles: Mapping[str, Iterable[str]] | None = None,
        clusters: Mapping[str, Iterable[str]] | None = None,
        name: str | None = None,
        extends: "Taxonomy | str | os.PathLike[str] | None" = None,
        programs: Mapping[str, Any] | None = None,
        actions: Mapping[str, str] | None = None,
        paths: Iterable[Mapping[str, Any]] | None = None,
        precedence: Iterable[str] | None = None,
    ) -> None:
        if isinstance(states, str):
            raise TaxonomyError(
                f"states must be a list. To read a taxonomy, use Taxonomy.load({states!r})."
            )
        base = None if extends is None else resolve(extends)
        if base is not None and base._function is not None:
            raise TaxonomyError("a function cannot be extended. Call one from the other instead.")
        given = {
            "states": states,
            "rules": rules,
            "fallback": fallback,
            "roles": roles,
            "clusters": clusters,
            "name": name,
            "programs": programs and _plain(programs),
            "actions": actions,
            "paths": paths,
            "precedence": precedence,
        }
        table = {key: value for key, value in given.items() if value is not None}
        self._compile(extend(base._definition if base else Definition(), table, name or "custom"))

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> "Taxonomy":
        """A built-in taxonomy (`coding`, `flywheel` or `tools`), or the one in a TOML file."""
        if not isinstance(source, str | os.PathLike):
            raise TaxonomyError(f"expected a taxonomy's name or path, not {source!r}.")
        name = built_in_name(source)
        return _built_in(name) if name else cls._of(read_definition(source))

    @classmethod
    def _of(cls, definition: Definition, function: Function | None = None) -> Self:
        taxonomy = cls.__new__(cls)
        taxonomy._compile(definition, function)
        return taxonomy

    def _compile(self, definition: Definition, function: Function | None = None) -> None:
        known = knowledge() if definition.actions else {}
        assign = partial(object.__setattr__, self)
        assign("_classifier", _core.Classifier(_spec(definition, known), function))
        assign("_definition", definition)
        assign("_function", function)
        assign("_knowledge", known)

    @property
    def name(self) -> str:
        return self._definition.name

    @property
    def states(self) -> tuple[str, ...]:
        """The declared states, the fallback among them. `tools` and functions find more."""
        return self._definition.states

    @property
    def fallback(self) -> str:
        """The state of a call that no rule matches."""
        return self._definition.fallback

    @property
    def roles(self) -> Mapping[str, tuple[str, ...]]:
        """The states of each role, by which diagnosis knows them."""
        return MappingProxyType(self._definition.roles)

    @property
    def clusters(self) -> Mapping[str, tuple[str, ...]]:
        """Named sets of states, whose share of steps is reported."""
        return MappingProxyType(self._definition.clusters)

    def classify(self, tool: str, input: CallInput = None) -> str:
        """The state of one call. `input` is text, or arguments that are read as JSON."""
        return self._classifier.reason(call_text(tool), call_text(input), False)[0]

    def explain(self, tool: str, input: CallInput = None) -> Explanation:
        """The state of one call, and what decided it."""
        state, traits, position, action, part = self._classifier.reason(
            call_text(tool), call_text(input), True
        )
        rule = None if position is None else self._definition.all_rules(self._knowledge)[position]
        subject = f"`{' '.join(part.split())}`" if part else "the call"
        clauses = [f"matched {_describe(rule, tool)}"] if rule else []
        if self._function is not None:
            clauses.append(f"the function {self.name} decided")
        elif action is not None:
            clauses.append(f"{subject} {self._knowledge['actions'][action]}")
        elif part:
            clauses.append(f"{subject} decided")
        elif rule is None and state != self.fallback:
            clauses.append("each tool is its own state")
        return Explanation(
            state,
            "; ".join(clauses) or "no rule matched",
            rule=rule["place"] if rule else None,
            action=action,
            part=part,
            housekeeping=bool(traits & _HOUSEKEEPING),
            polling=bool(traits & _POLLING),
        )

    @cached_property
    def _digest(self) -> str:
        """A hash of whatever the user decided, the same in any process and in any release.

        The built-in knowledge improves between releases, so a taxonomy that uses it is known as
        `BASE+HASH`: by the built-in one that it extends, and what it adds.
        """
        definition = self._definition
        if not self._knowledge:
            spec = definition.spec({})
            for rule in spec["rules"]:
                del rule["place"]
            spec["states"] = sorted(spec["states"])
            return _hash([spec, self._function and _identity(self._function)])
        for name, digest in _BUILT_IN_DIGESTS.items():
            base = _built_in(name)._definition
            has_states = set(base.states) - {base.fallback} <= set(definition.states)
            if has_states and base.actions.keys() <= definition.actions.keys():
                additions = definition.additions(base)
                return digest if additions == base.additions(base) else f"{name}+{_hash(additions)}"
        return f"actions+{_hash(definition.additions(Definition()))}"

    def _key(self) -> tuple[Definition, Function | None]:
        return self._definition, self._function

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Taxonomy) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash((self.name, self.states))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Taxonomy cannot be changed. Make another with `extends`.")

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, self._key()

    def __repr__(self) -> str:
        return f"<Taxonomy {self.name}: {', '.join(self.states)}>"


def _spec(definition: Definition, known: Table) -> str:
    is_coding = definition.name == "coding" and definition == read_definition("coding")
    return json.dumps(definition.spec(known) | {"names_programs": is_coding}, default=str)


def spec_of(taxonomy: Taxonomy) -> str:
    """The JSON from which the core compiles its classifier."""
    return _spec(taxonomy._definition, taxonomy._knowledge)


def _hash(identity: Any) -> str:
    from hashlib import sha256

    return sha256(json.dumps(identity, default=str).encode()).hexdigest()[:16]


def _plain(value: Any) -> Any:
    """A copy that later changes to the caller's tables cannot reach."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return list(value) if isinstance(value, list | tuple) else value


def call_text(input: CallInput) -> str:
    if input is None or isinstance(input, str):
        return input or ""
    if isinstance(input, bytes):
        return input.decode(errors="replace")
    if (isinstance(input, float) and input != input) or type(input).__name__ == "NAType":
        return ""  # A missing value in pandas.
    return json.dumps(_plain(input), ensure_ascii=False, separators=(",", ":"), default=str)


def _describe(rule: Table, tool: str) -> str:
    conditions = [f"tool {tool}"] if rule.keys() & {"tool", "tool_pattern"} else []
    if "input" in rule:
        conditions.append(f"input /{getattr(rule['input'], 'pattern', rule['input'])}/")
    origin, _, number = rule["place"].rpartition(": ")
    return f"{number} of {origin} ({', '.join(conditions) or 'any call'})"


def _identity(value: Any, depth: int = 0) -> Any:
    """What can be known of a function without calling it: its code and the constants it holds."""
    if isinstance(value, str | int | float | bytes | None):
        return repr(value)
    if depth > 6:
        return None
    inner = partial(_identity, depth=depth + 1)
    if isinstance(value, set | frozenset):
        return sorted(str(inner(item)) for item in value)
    if isinstance(value, tuple):
        return [inner(item) for item in value]
    if isinstance(value, CodeType):
        return inner((value.co_code, value.co_names, value.co_consts))
    if isinstance(value, partial):
        return inner((value.func, value.args, tuple(value.keywords.items())))
    if isinstance(getattr(value, "__self__", None), Taxonomy):
        return value.__self__._digest
    if hasattr(value, "__code__"):
        # Reading a cell that is not yet bound would raise.
        cells = tuple(it.cell_contents for it in value.__closure__ or () if it != CellType())
        return [inner(value.__code__), inner(value.__defaults__), inner(cells)]
    return type(value).__qualname__


@cache
def _built_in(name: str) -> Taxonomy:
    return Taxonomy._of(read_definition(name))


def resolve(taxonomy: TaxonomyLike) -> Taxonomy:
    """The taxonomy that a `taxonomy=` argument stands for."""
    if isinstance(taxonomy, Taxonomy):
        return taxonomy
    if isinstance(taxonomy, str | os.PathLike):
        return Taxonomy.load(taxonomy)
    if not callable(taxonomy):
        raise TaxonomyError(
            f"taxonomy must be a Taxonomy, one of {', '.join(BUILT_IN)}, the path of a TOML file "
            f"or a function of (tool, input), not {taxonomy!r}."
        )
    name = getattr(taxonomy, "__name__", type(taxonomy).__name__)
    return Taxonomy._of(Definition(name=name, states=("OTHER",)), taxonomy)


def for_states(states: Iterable[str]) -> Taxonomy | None:
    """The built-in taxonomy that names most of these states, if that is at least half of them."""
    seen = set(states) - {"OTHER"}
    named = {
        name: len(seen.intersection(_built_in(name).states)) for name in ("coding", "flywheel")
    }
    best = max(named, key=named.__getitem__)
    return _built_in(best) if seen and 2 * named[best] >= len(seen) else None
