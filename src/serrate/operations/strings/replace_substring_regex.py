"""`sr.str.replace_substring_regex`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def replace_substring_regex(
    array: ArrayLike,
    pattern: str | bytes,
    replacement: str | bytes,
    *,
    max_replacements: int | None = None,
) -> Array:
    """Replace what a regular expression matches in each string, up to ``max_replacements`` times.

    The pattern has the syntax of RE2. In the replacement, a backslash and a digit stand for a
    group.

    >>> sr.str.replace_substring_regex(sr.Array(["Mu17_Mu8"]), "[0-9]+", "N").to_list()
    ['MuN_MuN']
    """
    return map_strings(
        array,
        "replace_substring_regex",
        pattern=pattern,
        replacement=replacement,
        max_replacements=max_replacements,
    )
