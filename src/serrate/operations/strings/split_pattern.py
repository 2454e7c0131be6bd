"""`sr.str.split_pattern`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def split_pattern(
    array: ArrayLike, pattern: str | bytes, *, max_splits: int | None = None, reverse: bool = False
) -> Array:
    """Split each string into a list, at a pattern.

    With ``reverse``, the ``max_splits`` splits are counted from the end.

    >>> sr.str.split_pattern(sr.Array(["a-b-c", "d"]), "-").to_list()
    [['a', 'b', 'c'], ['d']]
    """
    return map_strings(
        array, "split_pattern", pattern=pattern, max_splits=max_splits, reverse=reverse
    )
