"""Spending that a change could avoid. docs/cost.md says what each saving assumes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from markov_fast._sanitize import masked
from markov_fast.analysis.cost.bill import SOURCES, labels
from markov_fast.analysis.intervals import Floats, Values, greatest
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.archive.view import View

# A finding that cost less than this share of what could be itemised is not worth a reader's time.
_LEAST_SHARE = 0.002
_MOST_EXAMPLES = 3
# About what a coding agent needs for its own instructions and tools.
USUAL_PREFIX = 20_000
_LEAST_SWELLING = 8_000
_FEWEST_ALIKE, _SHARE_ALIKE, _ALIKE = 3, 0.03, 0.03
_NO_SURE_FIX = Undefined("the trace does not show the cause, so no fix is sure to help")


@dataclass(frozen=True)
class Case:
    row: int
    """Of the archive's runs."""
    run_id: str
    step: int | None
    """From 1."""
    tokens: float
    usd: float


@dataclass(frozen=True)
class Swelling:
    lean_tokens: float
    is_seen: bool
    """Whether other runs of the agent are that lean. Otherwise it is `USUAL_PREFIX`."""
    variants: tuple[str, ...]
    """Those of the swollen runs, unless that is all."""
    servers: tuple[str, ...]
    """The MCP servers that they call."""


@dataclass(frozen=True)
class Waste:
    name: str
    subject: str
    cases: int
    runs: int
    tokens: float
    """In one case, on average."""
    usd: float
    saving_usd: Figure
    examples: tuple[Case, ...]
    hour_cache_saving_usd: float = 0.0
    swelling: Swelling | None = None

    @property
    def worth(self) -> float:
        """For ranking. Where no saving can be promised, a look may win back a part."""
        return self.usd / 4 if isinstance(self.saving_usd, Undefined) else self.saving_usd


def wastes(view: View, sources: Floats) -> list[Waste]:
    """The best first. `sources` is `by_source(view)`."""
    itemised = sources.sum() - sources[:, SOURCES.index("not_itemised")].sum()
    found = [*_of_cases(view), *_swollen_prefixes(view, sources[:, SOURCES.index("prefix")])]
    kept = [it for it in found if it.usd > _LEAST_SHARE * itemised]
    return sorted(kept, key=lambda it: (-it.worth, -it.usd, it.name, it.subject))


def _of_cases(view: View) -> Iterator[Waste]:
    found, hour_saving = view.ledger.waste(view.core)
    position = np.zeros(int(view.rows.max(initial=0)) + 1, np.intp)
    position[view.rows] = np.arange(view.rows.size)
    for name, subject, cases, runs, tokens, usd, saving, examples in found:
        with_hour = max(hour_saving, 0) if name == "cache_miss_after_pause" else 0.0
        yield Waste(
            name=name,
            subject=masked(subject),
            cases=cases,
            runs=runs,
            tokens=tokens / cases,
            usd=usd,
            saving_usd=_NO_SURE_FIX if math.isnan(saving) else max(saving, with_hour),
            examples=tuple(
                _case(view, int(position[row]), None if step is None else step + 1, *figures)
                for row, step, *figures in examples
            ),
            hour_cache_saving_usd=with_hour,
        )


def _case(view: View, run: int, step: int | None, tokens: float, usd: float) -> Case:
    return Case(int(view.rows[run]), masked(view.core.names_of(run)[0]), step, tokens, usd)


def _swollen_prefixes(view: View, usd: Floats) -> Iterator[Waste]:
    tokens = view.ledger.prefixes(view.core)
    agents, of_run = labels(view, "agent")
    for agent in np.unique(of_run[tokens > USUAL_PREFIX]):
        runs = np.flatnonzero((of_run == agent) & (tokens > 0))
        lean = float(np.quantile(tokens[runs], 0.1, method="lower"))
        # Runs far below the usual size are more likely another kind of job than a leaner setup.
        is_seen = lean >= USUAL_PREFIX / 2 and _swollen(tokens[runs], lean).any()
        lean = lean if is_seen else USUAL_PREFIX
        swollen = runs[_swollen(tokens[runs], lean)]
        if not swollen.size:
            continue
        part = view.narrowed(swollen)
        programs = (name.split("__") for name, *_ in view.ledger.by_program(part.core, None))
        servers = {masked(words[1]) for words in programs if words[0] == "mcp" and words[2:]}
        variants = tuple(part.members) if len(part.members) < len(view.members) else ()
        dearest = swollen[greatest(usd[swollen], lambda at: at, _MOST_EXAMPLES)].tolist()
        yield Waste(
            name="swollen_prefix",
            subject=masked(agents[agent]),
            cases=swollen.size,
            runs=swollen.size,
            tokens=float(tokens[swollen].mean()),
            usd=float(usd[swollen].sum()),
            saving_usd=float((usd[swollen] * (1 - lean / tokens[swollen])).sum()),
            examples=tuple(
                _case(view, at, None, float(tokens[at]), float(usd[at])) for at in dearest
            ),
            swelling=Swelling(lean, bool(is_seen), variants, tuple(sorted(servers))),
        )


def _swollen(tokens: Floats, lean: float) -> Values:
    """One setup gives many runs nearly the same prefix. A size that stands alone is more likely the
    history of a session that was resumed."""
    ordered = np.sort(tokens)
    lowest, highest = (ordered.searchsorted(tokens * (1 + side * _ALIKE)) for side in (-1, 1))
    fewest = max(min(_FEWEST_ALIKE, tokens.size), _SHARE_ALIKE * tokens.size)
    is_shared = highest - lowest >= fewest
    return is_shared & (tokens >= max(lean + _LEAST_SWELLING, USUAL_PREFIX))
