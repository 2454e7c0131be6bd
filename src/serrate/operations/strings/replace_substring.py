"""`sr.str.replace_substring`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def replace_substring(
    array: ArrayLike,
    pattern: str | bytes,
    replacement: str | bytes,
    *,
    max_replacements: int | None = None,
) -> Array:
    """Replace a pattern in each string: everywhere, or the first ``max_replacements`` times.

    >>> sr.str.replace_substring(sr.Array(["a-b-c"]), "-", "+").to_list()
    ['a+b+c']
    """
    if not pattern and (max_replacements is None or max_replacements < 0):
        # Arrow would never get past the first position.
        raise ValueError("cannot replace an empty pattern everywhere\nPass some characters.")
    return map_strings(
        array,
        "replace_substring",
        pattern=pattern,
        replacement=replacement,
        max_replacements=max_replacements,
    )
