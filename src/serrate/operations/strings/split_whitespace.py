"""`sr.str.split_whitespace`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def split_whitespace(
    array: ArrayLike, *, max_splits: int | None = None, reverse: bool = False
) -> Array:
    """Split each string into a list, at runs of whitespace.

    With ``reverse``, the ``max_splits`` splits are counted from the end.

    >>> sr.str.split_whitespace(sr.Array(["top  quark", "mu"])).to_list()
    [['top', 'quark'], ['mu']]
    """
    return map_strings(array, "utf8_split_whitespace", max_splits=max_splits, reverse=reverse)
