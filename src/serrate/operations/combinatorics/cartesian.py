"""`sr.cartesian`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.layouts.types import Parameters
from serrate.operations._records import record_parameters
from serrate.operations.combinatorics._shared import product_of
from serrate.operations.registration import operation


@operation
def cartesian(
    arrays: Mapping[str, ArrayLike] | Sequence[ArrayLike],
    axis: int = 1,
    *,
    nested: bool | Collection[int | str] | None = None,
    parameters: Parameters | None = None,
    with_name: str | None = None,
) -> Array:
    """Return each way to choose one item from each array's list, as records or tuples.

    ``nested`` groups the results by the items of some arrays, or if True of all but the last.

    >>> sr.cartesian([sr.Array([[7, 8], [9]]), sr.Array([["a"], []])]).to_list()
    [[(7, 'a'), (8, 'a')], []]
    """
    return product_of(
        arrays, axis, nested, record_parameters(parameters, with_name), positions=False
    )
