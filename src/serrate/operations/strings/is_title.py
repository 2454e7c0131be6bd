"""`sr.str.is_title`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def is_title(array: ArrayLike) -> Array:
    """Return whether each string has words, each with a capital and then lower case.

    >>> sr.str.is_title(sr.Array(["Top Quark", "Top quark"])).to_list()
    [True, False]
    """
    return map_strings(array, "utf8_is_title")
