"""`sr.str.split_pattern_regex`."""

from __future__ import annotations

from typing import Any

from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def split_pattern_regex(
    array: ArrayLike, pattern: str | bytes, *, max_splits: int | None = None, reverse: bool = False
) -> Any:
    """Split each string into a list, where a regular expression matches.

    The pattern has the syntax of RE2, which cannot search in ``reverse``.

    >>> sr.str.split_pattern_regex(sr.Array(["a1b22c"]), "[0-9]+").to_list()
    [['a', 'b', 'c']]
    """
    if reverse:
        raise ValueError("cannot split in reverse with a regex\nUse sr.str.split_pattern.")
    return map_strings(array, "split_pattern_regex", pattern=pattern, max_splits=max_splits)
