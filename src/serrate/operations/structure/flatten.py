"""`sr.flatten`."""

from __future__ import annotations

from serrate.algorithms.structure.concatenate import concatenate_rows
from serrate.algorithms.structure.flatten import flat_values, flatten_axis
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.operations.registration import operation


@operation
def flatten(array: ArrayLike, axis: int | None = 1) -> Array:
    """Join the lists along an axis, skipping missing lists.

    With ``axis=None``, return every value that is present as one flat array, field after field.

    >>> sr.flatten(sr.Array([[1, 2], None, [3]])).to_list()
    [1, 2, 3]
    """
    layout = to_layout(array)
    if axis is None:
        return Array(concatenate_rows(list(flat_values(layout))))
    return Array(flatten_axis(layout, axis))
