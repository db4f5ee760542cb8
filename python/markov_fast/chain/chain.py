"""An absorbing Markov chain, and what can be asked of it."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias, get_args

from markov_fast import _core
from markov_fast.chain.frames import aligned, is_labelled
from markov_fast.chain.matrices import Csr, as_matrix, as_shares, check_dense_size, read_only
from markov_fast.chain.naming import ENDS, StateName, end_labels, label_text, state_labels
from markov_fast.errors import ChainError, MarkovWarning

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import ArrayLike
    from scipy.sparse import csr_array, sparray, spmatrix

    from markov_fast.chain.matrices import Floats

MatrixName: TypeAlias = Literal["transitions", "Q", "R", "absorption", "fundamental"]

_PICKLE_VERSION = 1


class Chain:
    """An absorbing Markov chain. It never changes, and solves for each result on first use.

    Args:
        Q: The chances of moving between states: nested lists, NumPy, SciPy sparse, or a pandas
            frame, which is read by its labels.
        R: The chances of ending, with a row for each state and a column for each end.
        start: Where runs begin: a chance for each state, `{state: chance}`, or one state.
        start_ends: The share of runs that reach each end before any step, in the same forms.
        states: Strings, or tuples of strings. The default is "0", "1", ...
        ends: The default is SUCCESS, FAILURE, LIMIT and UNKNOWN, as far as R has columns.

    Each row of Q and R together sums to 1, give or take rounding. What a row lacks beyond that
    stops the run at no named end, with a warning.
    """

    _solver: _core.Solver
    _size: int
    _states: tuple[StateName, ...] | None
    _ends: tuple[str, ...]
    _sparse: tuple[bool, bool]
    # Over the states and then the ends.
    _start: Floats | None

    def __init__(
        self,
        Q: ArrayLike | sparray[Any, Any] | spmatrix[Any],
        R: ArrayLike | sparray[Any, Any] | spmatrix[Any],
        *,
        start: ArrayLike | Mapping[Any, float] | StateName | None = None,
        start_ends: ArrayLike | Mapping[str, float] | str | None = None,
        states: Iterable[StateName] | None = None,
        ends: Iterable[str] | None = None,
    ) -> None:
        if is_labelled(Q) or is_labelled(R):
            Q, R, states, ends = aligned(Q, R, states, ends)
        q, r = as_matrix(Q, "Q"), as_matrix(R, "R")
        size = q.shape[0]
        if q.shape[1] != size or r.shape[0] != size:
            raise ChainError(
                f"Q has shape {q.shape} and R has shape {r.shape}. Q must be square, with a row "
                "and a column for each state; R needs a row for each state and a column for each "
                "end."
            )
        vars(self).update(
            _size=size,
            _states=None if states is None else state_labels(states, size),
            _ends=end_labels(ends, r.shape[1]),
            _sparse=(isinstance(q, Csr), isinstance(r, Csr)),
        )
        vars(self).update(
            _solver=_core.Solver(q, r, self._name), _start=self._read_start(start, start_ends)
        )
        if self._solver.shortfall is not None:
            rows, row, total = self._solver.shortfall
            warnings.warn(
                f"row {row} ({self._name(row)}) of Q and R together sums to {total}, not 1 "
                f"(rows that fall short: {rows:,} of {size:,}). What is missing is taken to stop "
                "the run at no named end. Give it a column of R, or divide each row by its sum.",
                MarkovWarning,
                stacklevel=2,
            )

    @cached_property
    def states(self) -> tuple[StateName, ...]:
        """The states, in the order of every vector and matrix."""
        return tuple(map(str, range(self._size))) if self._states is None else self._states

    @property
    def ends(self) -> tuple[str, ...]:
        """The ends, in the order of the columns of `R` and `absorption`."""
        return self._ends

    @property
    def Q(self) -> Floats | csr_array[np.float64]:
        """A copy of the chances of moving between states; sparse if it was given sparse."""
        return self.to_scipy("Q") if self._sparse[0] else self.to_numpy("Q")

    @property
    def R(self) -> Floats | csr_array[np.float64]:
        """A copy of the chances of ending at each state; sparse if it was given sparse."""
        return self.to_scipy("R") if self._sparse[1] else self.to_numpy("R")

    @property
    def start(self) -> Floats | None:
        """The share of runs that begin at each state."""
        return None if self._start is None else self._start[: self._size]

    @property
    def start_ends(self) -> Floats | None:
        """The share of runs that reach each end without taking a step."""
        return None if self._start is None else self._start[self._size :]

    @cached_property
    def steps_to_end(self) -> Floats:
        """N·1: the expected steps from each state; infinite where a run may never end."""
        # With few ends, their chances come at little extra cost.
        outlook = self._outlook if len(self._ends) <= len(ENDS) else self._solver.outlook(False)
        return read_only(outlook[:, 0].copy())

    @property
    def absorption(self) -> Floats:
        """N·R: the chance of each end from each state."""
        return self._outlook[:, 1:-1]

    @cached_property
    def fundamental(self) -> Floats:
        """N = (I − Q)⁻¹, dense: the expected visits to each state (column) from each (row)."""
        fix = "steps_to_end, absorption and visits do not need it; visits from one state is a row."
        check_dense_size("the fundamental matrix", self._size, self._size, fix)
        return read_only(self._solver.fundamental())

    @cached_property
    def expected_steps(self) -> float:
        """start·N·1: the mean length of a run; infinite if a run may never end."""
        start = self._need_start("expected_steps")[: self._size]
        used = start > 0
        return float((start[used] * self.steps_to_end[used]).sum())

    @cached_property
    def p_success(self) -> float | None:
        """P(SUCCESS) ÷ (1 − P(UNKNOWN)), or None if every run ends in UNKNOWN."""
        start = self._need_start("p_success")
        if "SUCCESS" not in self._ends and not set(self._ends) <= set(ENDS):
            raise ChainError(
                "p_success needs an end named SUCCESS. Name one so in `ends`, or read each end's "
                "chance from `start @ absorption`."
            )
        shares = (start[: self._size, None] * self._outlook[:, 1:]).sum(axis=0)
        shares[:-1] += start[self._size :]
        share = dict(zip((*self._ends, None), shares.tolist(), strict=True))
        judged = sum(chance for end, chance in share.items() if end != "UNKNOWN")
        return share.get("SUCCESS", 0.0) / judged if judged else None

    @cached_property
    def visits(self) -> Floats:
        """start·N: the expected steps that a run spends in each state."""
        return read_only(self._solver.visits(self._need_start("visits")[: self._size]))

    def to_numpy(self, matrix: MatrixName = "transitions") -> Floats:
        """A dense copy of a matrix. "transitions" is Q with R to its right."""
        import numpy as np

        parts = self._parts(matrix)
        return np.hstack([p.to_numpy(matrix) if isinstance(p, Csr) else p for p in parts])

    def to_scipy(self, matrix: MatrixName = "transitions") -> csr_array[np.float64]:
        """A sparse copy of a matrix. "transitions" is Q with R to its right."""
        from scipy.sparse import csr_array, hstack

        parts = [p.to_scipy() if isinstance(p, Csr) else csr_array(p) for p in self._parts(matrix)]
        return parts[0] if len(parts) == 1 else csr_array(hstack(parts, format="csr"))

    def to_arrow(self, matrix: MatrixName = "transitions") -> pa.Table:
        """A matrix as a table: a `from` column of states, then one for each state or end."""
        import pyarrow as pa

        cells = self.to_numpy(matrix)
        states = [label_text(state) for state in self.states]
        columns = {
            "transitions": [*states, *self._ends],
            "Q": states,
            "fundamental": states,
        }.get(matrix, list(self._ends))
        return pa.table([pa.array(states, pa.string()), *cells.T], names=["from", *columns])

    def __repr__(self) -> str:
        def listed(first: int, count: int, noun: str) -> str:
            names = [self._name(first + at) for at in range(min(count, 4))] + ["..."] * (count > 4)
            return f"{count:,} {noun}{'s' * (count != 1)} [{', '.join(names)}]"

        states, ends = listed(0, self._size, "state"), listed(self._size, len(self._ends), "end")
        return f"<Chain of {states} and {ends}, {'no' if self._start is None else 'with a'} start>"

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"cannot set {name}: a Chain never changes. Make a new one.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"cannot delete {name}: a Chain never changes.")

    def __getstate__(self) -> tuple[Any, ...]:
        q, r = (tuple(part) for part in self._parts("transitions"))
        return _PICKLE_VERSION, q, r, self._start, self._states, self._ends, self._sparse

    def __setstate__(self, stored: tuple[Any, ...]) -> None:
        if stored[0] != _PICKLE_VERSION:
            raise ChainError("this Chain was pickled by a later markov_fast. Upgrade to load it.")
        _, q, r, start, states, ends, sparse = stored
        vars(self).update(_size=q[0], _states=states, _ends=ends, _sparse=sparse)
        vars(self).update(
            _solver=_core.Solver(q, r, self._name),
            _start=None if start is None else read_only(start),
        )

    @cached_property
    def _outlook(self) -> Floats:
        """Columns: the steps to an end, the chance of each end, and the chance of none."""
        check_dense_size("absorption", self._size, len(self._ends), "Merge ends.")
        return read_only(self._solver.outlook(True))

    def _name(self, at: int) -> str:
        """Names a state or, counting on from the states, an end."""
        if at >= self._size:
            return repr(self._ends[at - self._size])
        return repr(str(at) if self._states is None else self._states[at])

    def _parts(self, matrix: MatrixName) -> list[Floats | Csr]:
        if matrix not in get_args(MatrixName):
            raise ChainError(f"no matrix is called {matrix!r}. Choose from {get_args(MatrixName)}.")
        if matrix in ("absorption", "fundamental"):
            return [getattr(self, matrix)]
        parts: list[Floats | Csr] = []
        if matrix != "R":
            parts.append(Csr(self._size, *self._solver.q()))
        if matrix != "Q":
            parts.append(Csr(len(self._ends), *self._solver.r()))
        return parts

    def _read_start(self, start: object, start_ends: object) -> Floats | None:
        import numpy as np

        if start is None and start_ends is None:
            return None
        shares = (
            as_shares(start, "start", self._size, lambda: self.states),
            as_shares(start_ends, "start_ends", len(self._ends), lambda: self._ends),
        )
        return read_only(_core.Solver.check_start(np.concatenate(shares), self._name))

    def _need_start(self, result: str) -> Floats:
        if self._start is None:
            raise ChainError(
                f"{result} depends on where runs begin. Pass `start=` to Chain, or read each "
                "state's figures from steps_to_end and absorption."
            )
        return self._start
