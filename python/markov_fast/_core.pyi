from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Final, Literal, Self, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "DEBUG_BUILD",
    "FORMAT_VERSION",
    "VERSION",
    "Archive",
    "Arrival",
    "Classifier",
    "Decision",
    "Draws",
    "Examples",
    "HookEvent",
    "Ledger",
    "Monitor",
    "Router",
    "Solver",
    "Table",
    "TaskSample",
    "View",
    "aligned",
    "calls_of",
    "classify_rows",
    "common_topics",
    "conversion_note",
    "count",
    "crossed",
    "decode",
    "distinct_rows",
    "duplicates",
    "endings",
    "find_calls",
    "find_loops",
    "find_pattern",
    "grouped",
    "guard_warnings",
    "is_quoting",
    "journal_runs",
    "load",
    "load_in_windows",
    "manglings",
    "masked",
    "mishaps",
    "model_identity",
    "narrowed",
    "occurrences",
    "own_event_columns",
    "own_variant",
    "program_names",
    "quoted_call",
    "read_table",
    "replay_guard",
    "reread",
    "run_names",
    "run_times",
    "runs_named",
    "set_quoting",
    "shared_seconds",
    "shuffled",
    "stated_labels",
    "stated_numbers",
    "step_costs",
    "subjects",
    "time_spent",
    "trend",
    "turns_of",
    "with_run_columns",
    "work",
]

VERSION: Final[str]
FORMAT_VERSION: Final[int]
DEBUG_BUILD: Final[bool]

_Floats: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.uint32]
_Codes: TypeAlias = NDArray[np.uint16]
_Matrix: TypeAlias = _Floats | tuple[int, _Indices, _Indices, _Floats]
_ProgramTime: TypeAlias = tuple[
    str, int, int, int, int, int, int, int, tuple[int, int, int | None, str] | None
]
_Cells: TypeAlias = tuple[_Indices, _Indices, NDArray[np.uint64]]
_Counts: TypeAlias = tuple[list[str], list[tuple[str, _Cells]]]

@type_check_only
class _Mismatches(TypedDict):
    rows: int
    copies: list[tuple[str, str]]

@type_check_only
class _Totals(TypedDict):
    runs: int
    tasks: int
    subagent_steps: int
    empty_runs: int
    missing_verdicts: int
    steps_by_state: dict[str, int]

@type_check_only
class _Account(TypedDict):
    files: dict[str, int]
    columns: list[tuple[str, str]]
    classified: bool
    has_ready_states: bool
    has_converted: bool
    subagent_steps: int
    notes: list[str]
    warnings: list[str]
    skipped: list[tuple[str, str | None, str]]
    unknown: list[str]
    losses: list[str | None]
    bare_reasons: list[str]
    mismatches: _Mismatches
    event_columns: list[str]

@type_check_only
class _JournalRun(TypedDict):
    id: str | None
    variant: str | None
    item: str | None
    model: str | None
    status: str | None
    started: int | None
    has_result: bool
    duration_ms: float | None
    cost_usd: float | None
    total_tokens: int | None
    tool_name: list[str]
    tool_target: list[str]
    attributed_cost_usd: list[float | None]
    attribution_method: list[str | None]
    skipped: list[str]

def decode(data: bytes) -> str: ...
def masked(text: str, keeps_ids: bool) -> str | None: ...
def is_quoting() -> bool: ...
def set_quoting(is_on: bool) -> None: ...
def distinct_rows(stream: object) -> tuple[_Indices, _Indices]: ...
def classify_rows(
    stream: object, classifier: Classifier
) -> tuple[NDArray[np.uint16], list[str]]: ...
def journal_runs(
    runs: list[list[str]], format: str, target_keys: list[str]
) -> list[_JournalRun]: ...
def load(request: object, details: bool, own_columns: bool) -> tuple[Archive, _Account]: ...
def load_in_windows(
    request: object, classifier: Classifier, draft: object, are_wanted: bool
) -> tuple[Archive, _Account, _Totals | None]: ...
def shared_seconds(work: Callable[[], object]) -> float: ...
def count(
    request: object, choose: Callable[[Archive, _Account], tuple[_Indices, Archive]] | None
) -> tuple[_Counts, _Account]: ...
def narrowed(archive: Archive, rows: _Indices) -> Archive: ...
def grouped(archive: Archive, names: list[str], of_run: _Indices) -> Archive: ...
def crossed(archive: Archive, columns: list[str]) -> Archive: ...
def run_names(archive: Archive, rows: _Indices) -> Table: ...
def own_event_columns(archive: Archive) -> list[str]: ...
def with_run_columns(archive: Archive, names: list[str]) -> Archive: ...
def run_times(archive: Archive, column: str) -> NDArray[np.int64]: ...
def find_pattern(
    view: View, pattern: str, absent: list[str]
) -> tuple[_Indices, _Indices, _Indices]: ...
def find_loops(view: View, kind: str) -> tuple[_Indices, _Indices, _Indices]: ...
def find_calls(
    view: View, program: str | None, input: str | None, error: str | None
) -> tuple[_Indices, _Indices, _Indices]: ...
def program_names(view: View) -> list[str]: ...
def quoted_call(view: View, run: int, step: int) -> tuple[str, str, str] | None: ...
def work(
    task: bytes, classifier: Classifier, store: object, handed: Sequence[bytes] = ...
) -> list[bytes]: ...
def read_table(path: str | PathLike[str], store: object = None) -> tuple[Table, list[str]]: ...
def conversion_note(path: str | PathLike[str], store: object = None) -> str | None: ...
def shuffled(count: int, seed: int) -> _Indices: ...
def trend(
    view: View,
    days: list[int],
    measures: list[tuple[str, _Floats, _Floats]],
    sample: _Indices,
    level: float,
    seed: int,
) -> tuple[
    list[tuple[str, str, str, _Floats, _Floats, _Floats]], list[tuple[int, int, int, int, float]]
]: ...
def time_spent(view: View) -> tuple[list[int], int, list[_ProgramTime]] | None: ...

@final
class Table:
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...

@final
class Archive:
    def __new__(cls, stored: bytes) -> Archive: ...
    @property
    def states(self) -> list[str]: ...
    @property
    def variants(self) -> list[str]: ...
    @property
    def size(self) -> tuple[int, int]: ...
    @property
    def has_details(self) -> bool: ...
    @property
    def exit_statuses(self) -> list[str]: ...
    def runs_table(self) -> Table: ...
    def turns_table(self) -> Table: ...
    def events_table(self, threads: int | None, classifier: Classifier) -> Table: ...
    def regrouped(self, by: str | None) -> Archive: ...
    def run_arrays(self) -> dict[str, Any]: ...

@final
class Draws:
    @staticmethod
    def bootstrap(groups: list[int], replicates: int, seed: int) -> Draws: ...
    @staticmethod
    def permutations(strata: list[tuple[int, int]], replicates: int, seed: int) -> Draws: ...
    @staticmethod
    def flips(units: int, replicates: int, seed: int) -> Draws: ...
    def sums(self, values: _Floats, threads: int | None) -> _Floats: ...

_Settings: TypeAlias = tuple[float, int, str | None, bool]
_Chances: TypeAlias = list[tuple[str, float]]

@type_check_only
class _Intake(TypedDict):
    reviewed: int
    history: int
    out_of_scope: int
    has_text: bool
    columns: dict[str, str]
    warnings: list[str]

@type_check_only
class _Score(TypedDict):
    score: float
    count: int
    support: int
    denominator: int

@type_check_only
class _Ranked(_Score):
    destination: str

@type_check_only
class _Neighbour(TypedDict):
    text: str
    destination: str
    similarity: float

@type_check_only
class _Grounds(_Score):
    destination: str | None
    direct: bool
    reason: str
    table: str
    basis: str
    category: str | None
    source: str
    in_scope: float | None
    threshold: float
    min_support: int
    words: list[list[Any]]
    nearest: list[_Neighbour]
    ranked: list[_Ranked]

@type_check_only
class _CategoryCell(_Ranked):
    category: str
    previous: str | None

@type_check_only
class _Destination(TypedDict):
    name: str
    texts: int
    categorised: int
    words: list[str]

@type_check_only
class _Lessons(TypedDict):
    destinations: list[_Destination]
    cells: list[_CategoryCell]

@type_check_only
class _Disagreement(TypedDict):
    category: str | None
    previous: str | None
    word: str | None
    reviewed: str
    history: str
    reviewed_counts: dict[str, int]
    history_counts: dict[str, int]

@final
class Examples:
    def __new__(
        cls,
        tables: list[tuple[str, object]],
        columns: list[tuple[str, str | None]],
        reviewed: bool | None,
    ) -> Self: ...
    def intake(self) -> _Intake: ...
    def texts(self) -> list[str | None]: ...
    def sample(self) -> list[str]: ...
    def destinations(self) -> set[str]: ...
    def with_vectors(self, encoded: dict[str, bytes | None]) -> Examples: ...

@final
class Decision:
    @property
    def destination(self) -> str | None: ...
    @property
    def direct(self) -> bool: ...
    @property
    def score(self) -> float: ...
    @property
    def reason(self) -> str: ...
    def describe(self) -> _Grounds: ...

@final
class Router:
    def __new__(cls, fields: _Settings, destinations: list[str] | None) -> Self: ...
    @staticmethod
    def from_json(document: bytes, origin: str) -> Router: ...
    def to_json(self) -> bytes: ...
    def copy(self) -> Router: ...
    def settings(self) -> _Settings: ...
    def configure(self, fields: _Settings) -> None: ...
    def destinations(self) -> list[str]: ...
    def encoder(self) -> tuple[bool, str | None]: ...
    def set_encoder(self, has_one: bool, model: str | None) -> None: ...
    def unencoded_names(self) -> list[str]: ...
    def add_name_vectors(self, encoded: dict[str, bytes | None]) -> None: ...
    def specimen(self) -> tuple[str, list[int]] | None: ...
    def sizes(self) -> tuple[int, int]: ...
    def record(
        self,
        destination: str,
        request: tuple[str | None, str | None, str | None],
        encoded: bytes | None,
        count: int,
        reviewed: bool,
        forgets: bool,
    ) -> None: ...
    def taught(self, examples: Examples) -> Router: ...
    def absorb(self, other: Router) -> None: ...
    def route(
        self,
        text: str | None,
        category: str | None,
        previous: str | None,
        allowed: list[str] | None,
    ) -> Decision: ...
    def route_many(
        self,
        requests: Sequence[
            tuple[tuple[str | None, str | None, str | None], _Chances | None, bytes | None]
        ],
        allowed: list[str] | None,
    ) -> list[Decision]: ...
    def summary(self, reviewed: bool) -> _Lessons: ...
    def disagreements(self) -> list[_Disagreement]: ...
    def overlap(self, examples: Examples, by_text: bool) -> list[int]: ...
    def replay(
        self,
        examples: Examples,
        by_text: bool,
        labels: list[_Chances | None] | None,
        compares: bool,
        split: tuple[int, int] | None,
    ) -> Table: ...

@final
class Solver:
    def __new__(cls, q: _Matrix, r: _Matrix, name: Callable[[int], str]) -> Self: ...
    @staticmethod
    def check_start(start: _Floats, name: Callable[[int], str]) -> _Floats: ...
    @property
    def shortfall(self) -> tuple[int, int, float] | None: ...
    def q(self) -> tuple[_Indices, _Indices, _Floats]: ...
    def r(self) -> tuple[_Indices, _Indices, _Floats]: ...
    def outlook(self, with_ends: bool) -> _Floats: ...
    def visits(self, start: _Floats) -> _Floats: ...
    def fundamental(self) -> _Floats: ...

@final
class TaskSample:
    def __new__(cls, counts: NDArray[np.float32]) -> Self: ...
    @property
    def support(self) -> list[int]: ...
    def estimate(self) -> tuple[_Floats, _Floats]: ...
    def resample(self, count: int, seed: int, threads: int | None) -> tuple[_Floats, _Floats]: ...

@final
class Classifier:
    def __new__(cls, spec: str, function: Callable[[str, str], object] | None = None) -> Self: ...
    def reason(
        self, tool: str, input: str, with_part: bool
    ) -> tuple[str, int, int | None, str | None, str | None]: ...
    def target(self, tool: str, input: str) -> tuple[str, str | None, bool]: ...

@final
class Monitor:
    def __new__(cls, roles: dict[str, tuple[str, ...]]) -> Self: ...
    def observe(
        self,
        tool: str,
        input: str,
        state: str,
        traits: int,
        is_error: bool | None,
        output: str | None,
    ) -> tuple[Literal["failure", "degenerate", "friction"], int, int, int] | None: ...

@type_check_only
class _Survey(TypedDict):
    columns: dict[str, _Indices]
    errors: tuple[_Indices, _Codes]
    """The run and the state of each failed call."""
    picodollars: dict[str, int]
    """By type of loop."""
    steps_with_call: int
    steps_with_output: int
    failed_checks: int
    signed_failed_checks: int
    runs_with_call_costs: int
    runs_with_spread_cost: int

_Case: TypeAlias = tuple[int, int | None, float, float]
_Waste: TypeAlias = tuple[str, str, int, int, float, float, float, list[_Case]]
_Block: TypeAlias = tuple[int, int, int, str, str | None, float, float]
_Spent: TypeAlias = tuple[str, int | None, bool, list[float] | None]

@final
class Ledger:
    def __new__(
        cls,
        archive: Archive,
        look_up: Callable[[list[tuple[str, int | None]]], Sequence[Sequence[Sequence[float]]]],
        threads: int | None,
    ) -> Ledger: ...
    @staticmethod
    def can_add_to(archive: Archive) -> bool: ...
    @staticmethod
    def sources() -> tuple[str, ...]: ...
    def serve(self, view: View) -> None: ...
    def figure(self, name: str) -> NDArray[np.float64]: ...
    def unpriced_models(self, view: View) -> dict[str, int]: ...
    def by_source(self, view: View) -> NDArray[np.float64]: ...
    def prefixes(self, view: View) -> NDArray[np.float64]: ...
    def models(self) -> set[str]: ...
    def labels(self, column: str) -> tuple[list[str], NDArray[np.uint32]]: ...
    def sums(self, view: View) -> tuple[list[_Spent], list[tuple[float, int]]]: ...
    def by_program(
        self, view: View, weights: NDArray[np.float64] | None
    ) -> list[tuple[str, float, float, float]]: ...
    def waste(self, view: View) -> tuple[list[_Waste], float]: ...
    def picture(
        self, view: View, run: int, most_blocks: int
    ) -> tuple[NDArray[np.float32], list[int], list[_Block]]: ...

@final
class View:
    """Runs are positions in the view, and steps count from 0."""

    def __new__(
        cls,
        archive: Archive,
        roles: dict[str, tuple[str, ...]],
        threads: int | None,
        namer: Classifier | None,
    ) -> Self: ...
    def narrowed(self, runs: _Indices) -> View: ...
    def rows(self) -> _Indices: ...
    def keys(self) -> NDArray[np.uint64]: ...
    def rounds(self) -> _Indices: ...
    def surprise(self) -> _Floats: ...
    def steps_in(self, states: list[int]) -> _Indices: ...
    def knowledge_reads(self, globs: list[str]) -> _Indices | None: ...
    def held_out_losses(self, units: _Indices) -> list[_Floats]: ...
    def survey(self) -> _Survey: ...
    def counts(self) -> _Counts: ...
    def context_counts(self, order: int) -> tuple[list[list[int]], _Cells]: ...
    def transitions(
        self, units: _Indices, weights: _Floats, size: int, groups: list[int], cut: int | None
    ) -> _Floats: ...
    def task_sample(self) -> tuple[TaskSample, list[int]]: ...
    def state_codes(self) -> tuple[_Codes, NDArray[np.int64], NDArray[np.int64]]: ...
    def commonest_calls(self, state: int, most: int) -> list[tuple[str, str, int]]:
        """Tool, input and count."""
    def first_with_each_move(self, states: list[int], most: int) -> list[int]:
        """Rows of the archive, from among the first `most` steps."""
    def names_of(self, run: int) -> tuple[str, str | None]:
        """Its id and its task."""
    def episodes(self, run: int) -> list[tuple[str, int, int, int, str | None]]:
        """Type, first step, last step, laps, and the call that it ends on."""
    def spans(self, run: int) -> dict[str, tuple[int, int]]: ...
    def failed_steps(self, run: int) -> list[int]: ...
    def calls(self, run: int, most: int, width: int) -> list[tuple[str, str, str, str]] | None:
        """Tool, input, source file and position in it. None without details."""

@type_check_only
class _CallWords(TypedDict):
    file: str
    place: str
    tool: str
    input: str
    prompt: int | None
    output: str | None
    output_chars: int | None
    output_hash: str | None

@type_check_only
class _TurnWords(TypedDict):
    is_main: bool
    time: int | None
    prompt: int | None
    reply_chars: int | None
    reply: list[str]
    complaint: str

@type_check_only
class _Reread(TypedDict):
    calls: list[_CallWords]
    turns: list[_TurnWords]
    prompts: list[tuple[int | None, str]]

def reread(
    files: Sequence[tuple[str, object]], id: str, places: list[tuple[str, str]]
) -> _Reread: ...
def runs_named(
    view: View, parts: tuple[str | None, str | None, str | None], with_groups: bool
) -> _Indices: ...
def own_variant(view: View, run: int) -> str | None: ...
def calls_of(view: View, run: int) -> list[dict[str, Any]]: ...
def mishaps(view: View, run: int, most: int) -> list[tuple[int, str, str]]: ...
def turns_of(view: View, run: int) -> list[tuple[int, float | None]]: ...
def step_costs(view: View, run: int) -> list[tuple[float, float | None]]: ...
def aligned(view: View, runs: tuple[int, int]) -> list[tuple[int, int]]: ...
def endings(view: View, may_loop: bool) -> tuple[NDArray[np.uint8], NDArray[np.uint32]]: ...
def manglings(view: View) -> list[tuple[int, str, bool, int, int, int]]: ...
def duplicates(view: View) -> list[list[int]]: ...
def stated_numbers(archive: Archive, name: str) -> NDArray[np.float64] | None: ...
def stated_labels(archive: Archive, name: str) -> tuple[list[str], NDArray[np.uint32]] | None: ...
def model_identity(model: str) -> str: ...

@type_check_only
class _Notice(TypedDict):
    kind: Literal["failure", "degenerate"]
    times: int
    tool: str
    input: str
    has_failed: bool
    error: str | None
    tried: list[tuple[str, int]]

@final
class Arrival:
    def after(self, state: bytes) -> tuple[bytes, _Notice | None]: ...

@final
class HookEvent:
    @staticmethod
    def parse(text: bytes) -> HookEvent | None: ...
    @property
    def name(self) -> str: ...
    @property
    def session(self) -> int: ...
    @property
    def is_prompt(self) -> bool: ...
    def arrival(self, classifier: Classifier, roles: dict[str, tuple[str, ...]]) -> Arrival: ...

def replay_guard(
    view: View, rules: Sequence[tuple[str, float]], groups: bytes, count: int
) -> tuple[
    list[list[tuple[int, int, float]]], NDArray[np.uint32], NDArray[np.float64], int, int
]: ...
def guard_warnings(view: View, run: int) -> list[tuple[str, int, int, int]]: ...

@type_check_only
class _Subjects(TypedDict):
    tools: list[dict[str, Any]]
    named: list[dict[str, Any]]
    episodes: list[tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.uint32]]]
    has_errors: bool
    claimed: NDArray[np.uint32]
    claimed_in_loops: dict[str, NDArray[np.uint32]]

def subjects(view: View) -> _Subjects: ...
def common_topics(view: View) -> list[dict[str, Any]]: ...
def occurrences(view: View, topic: dict[str, Any]) -> NDArray[np.uint32]: ...
