"""`sr.str.is_alpha`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def is_alpha(array: ArrayLike) -> Array:
    """Return whether each string is not empty and has only letters.

    >>> sr.str.is_alpha(sr.Array(["mu", "mu2", ""])).to_list()
    [True, False, False]
    """
    return map_strings(array, "utf8_is_alpha")
