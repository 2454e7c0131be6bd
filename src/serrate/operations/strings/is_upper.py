"""`sr.str.is_upper`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def is_upper(array: ArrayLike) -> Array:
    """Return whether each string has letters with a case, all of them upper case.

    >>> sr.str.is_upper(sr.Array(["MU2", "Mu", "2"])).to_list()
    [True, False, False]
    """
    return map_strings(array, "utf8_is_upper")
