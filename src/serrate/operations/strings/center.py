"""`sr.str.center`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def center(array: ArrayLike, width: int, padding: str | bytes = " ") -> Array:
    """Pad each string on both sides with one character, to at least ``width`` characters.

    >>> sr.str.center(sr.Array(["mu", "electron"]), 6, ".").to_list()
    ['..mu..', 'electron']
    """
    return map_strings(array, "utf8_center", width=width, padding=padding)
