"""`sr.argcombinations`."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.structure.combinatorics import Slots
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.layouts.types import Parameters
from serrate.operations._records import record_parameters
from serrate.operations.combinatorics._shared import combinations_of
from serrate.operations.registration import operation


@operation
def argcombinations(
    array: ArrayLike,
    n: int,
    *,
    replacement: bool = False,
    axis: int = 1,
    fields: Sequence[str] | None = None,
    parameters: Parameters | None = None,
    with_name: str | None = None,
) -> Array:
    """Return the positions of the items that `combinations` would choose.

    With ``replacement``, an item may be chosen more than once.

    >>> sr.argcombinations(sr.Array([[7, 8, 9], [6]]), 2).to_list()
    [[(0, 1), (0, 2), (1, 2)], []]
    """
    slots = Slots(fields, record_parameters(parameters, with_name), positions=True)
    return combinations_of(array, n, replacement, axis, slots)
