"""`sr.str.is_digit`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def is_digit(array: ArrayLike) -> Array:
    """Return whether each string is not empty and has only digits, such as 2 or ².

    >>> sr.str.is_digit(sr.Array(["42", "4.2", "²"])).to_list()
    [True, False, True]
    """
    return map_strings(array, "utf8_is_digit", "utf8_is_digit")
