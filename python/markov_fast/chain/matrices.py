"""Converts matrices between the caller's forms and the solver's."""

from __future__ import annotations

import reprlib
import sys
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from markov_fast.chain.frames import is_labelled
from markov_fast.chain.naming import StateName
from markov_fast.errors import ChainError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from scipy.sparse import csr_array

Floats: TypeAlias = "NDArray[np.float64]"

MAX_DENSE_CELLS = 2**28
MAX_ENTRIES = 2**32 - 2


class Csr(NamedTuple):
    """A sparse matrix in compressed rows, without SciPy."""

    width: int
    offsets: NDArray[np.uint32]
    columns: NDArray[np.uint32]
    values: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.width

    def to_numpy(self, name: str) -> Floats:
        import numpy as np

        check_dense_size(name, *self.shape, "Ask for it with to_scipy() instead.")
        dense = np.zeros(self.shape)
        dense[np.repeat(np.arange(len(dense)), np.diff(self.offsets)), self.columns] = self.values
        return dense

    def to_scipy(self) -> csr_array[np.float64]:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.offsets), shape=self.shape)


def check_dense_size(name: str, height: int, width: int, fix: str) -> None:
    if height * width > MAX_DENSE_CELLS:
        raise ChainError(
            f"{name} would be a dense {height:,} × {width:,} matrix of "
            f"{height * width * 8 / 2**30:,.1f} GiB, and the limit is "
            f"{MAX_DENSE_CELLS * 8 // 2**30} GiB. {fix}"
        )


def read_only(array: Floats) -> Floats:
    """A view that cannot be written to."""
    array.flags.writeable = False
    return array.view()


def as_floats(given: object, name: str) -> Floats:
    """`given` as aligned float64 in C order, copied only if it has to be."""
    import numpy as np

    if _is_sparse(given):
        given = given.toarray()  # type: ignore[attr-defined]
    try:
        array = np.asarray(given)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"it holds {array.dtype.name}")
        if type(given) is not np.ndarray and np.ma.is_masked(given):
            raise ValueError("it has masked entries")
        return np.require(array, np.float64, ["C", "A"])
    except (TypeError, ValueError, OverflowError) as error:
        raise ChainError(
            f"{name} is not an array of real numbers ({str(error).rstrip('.')}). "
            "Give numbers only, in rows of equal length."
        ) from None


def as_matrix(given: Any, name: str) -> Floats | Csr:
    """A matrix in a form that the solver reads. A vector is taken as one column."""
    if isinstance(given, Csr):
        return given
    if _is_sparse(given) and given.ndim == 2:
        return _as_rows(given, name)
    array = as_floats(given, name)
    if array.ndim not in (1, 2):
        raise ChainError(
            f"{name} has {array.ndim} dimensions. Give a matrix with a row for each state."
        )
    return array if array.ndim == 2 else array.reshape(len(array), min(len(array), 1))


def as_shares(
    given: object, name: str, size: int, labels: Callable[[], tuple[StateName, ...]]
) -> Floats:
    """A vector from a vector, from shares by label, or from one label."""
    import numpy as np

    if isinstance(given, str) or (isinstance(given, tuple) and given and isinstance(given[0], str)):
        given = {given: 1.0}
    if given is None:
        return np.zeros(size)
    if isinstance(given, Integral):
        given = {given: 1.0}
    elif is_labelled(given) and np.ndim(given) == 1:  # type: ignore[arg-type]
        given = dict(given)  # type: ignore[call-overload]
    if isinstance(given, Mapping):
        given = {str(key) if isinstance(key, Integral) else key: n for key, n in given.items()}
        shares = dict.fromkeys(labels(), 0.0)
        if unknown := [label for label in given if label not in shares]:
            raise ChainError(
                f"{name} names {unknown[0]!r}, which this chain lacks. Choose from "
                f"{reprlib.repr(list(shares))}."
            )
        given = list((shares | dict(given)).values())
    vector = as_floats(given, name)
    if vector.shape not in ((size,), (1, size), (size, 1)):
        kind = "state" if name == "start" else "end"
        raise ChainError(
            f"{name} has shape {vector.shape}. Give {size} chances, one for each {kind}, "
            f"or the name of one {kind}."
        )
    return vector.reshape(size)


def _is_sparse(given: object) -> bool:
    # Nothing can be a SciPy matrix before SciPy has been imported.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(given))


def _as_rows(given: Any, name: str) -> Csr:
    import numpy as np

    if max(given.nnz, *given.shape) > MAX_ENTRIES:
        raise ChainError(
            f"{name} has more than {MAX_ENTRIES:,} rows, columns or entries. Merge states."
        )
    rows = given.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()

    def unsigned(indices: NDArray[Any]) -> NDArray[np.uint32]:
        same_bits = indices.view(np.uint32) if indices.dtype == np.int32 else indices
        return np.require(same_bits, np.uint32, ["C", "A"])

    columns, values = unsigned(rows.indices[: rows.nnz]), as_floats(rows.data[: rows.nnz], name)
    return Csr(rows.shape[1], unsigned(rows.indptr), columns, values)
