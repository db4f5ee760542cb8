"""Further columns of a view's runs, such as `has_patch`, read one at a time and without PyArrow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from markov_fast import _core

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from markov_fast.archive.view import View


def stated_numbers(view: View, column: str) -> NDArray[np.float64] | None:
    """NaN where unknown, and 1 for true. None if the runs have no such numbers."""
    numbers = _core.stated_numbers(view.archive._core, column)
    return None if numbers is None else numbers[view.rows]


def stated_labels(view: View, column: str) -> tuple[list[str], NDArray[np.uint32]] | None:
    """The labels, of which the first stands for null, and the position among them of each run's."""
    found = _core.stated_labels(view.archive._core, column)
    return None if found is None else (found[0], found[1][view.rows])
