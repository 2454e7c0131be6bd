"""`sr.str.replace_slice`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def replace_slice(array: ArrayLike, start: int, stop: int, replacement: str | bytes) -> Array:
    """Replace the characters of each string from ``start`` up to ``stop``.

    >>> sr.str.replace_slice(sr.Array(["IsoMu24"]), 0, 3, "Tk").to_list()
    ['TkMu24']
    """
    return map_strings(
        array,
        "utf8_replace_slice",
        "binary_replace_slice",
        start=start,
        stop=stop,
        replacement=replacement,
    )
