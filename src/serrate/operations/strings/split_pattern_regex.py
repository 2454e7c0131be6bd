"""`sr.str.split_pattern_regex`."""

from __future__ import annotations

import itertools

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings

_NEIGHBOURS = ("", "a", " ", "\n")
"""One of each kind of neighbour that an anchor or a word boundary can tell apart."""


@operation
def split_pattern_regex(
    array: ArrayLike, pattern: str | bytes, *, max_splits: int | None = None, reverse: bool = False
) -> Array:
    """Split each string into a list, where a regular expression matches.

    The pattern has the syntax of RE2, which cannot search in ``reverse``.

    >>> sr.str.split_pattern_regex(sr.Array(["a1b22c"]), "[0-9]+").to_list()
    [['a', 'b', 'c']]
    """
    if reverse:
        raise ValueError("cannot split in reverse with a regex\nUse sr.str.split_pattern.")
    if (max_splits is None or max_splits < 0) and _can_match_nothing(pattern):
        # Arrow would split at the same place until memory ran out.
        raise ValueError(
            f"cannot split at {pattern!r}, which can match no characters\n"
            "Make it match at least one, for instance with + in place of *."
        )
    return map_strings(array, "split_pattern_regex", pattern=pattern, max_splits=max_splits)


def _can_match_nothing(pattern: str | bytes) -> bool:
    text = pattern.decode("latin-1") if isinstance(pattern, bytes) else pattern
    return any(
        map_strings(
            before + after, "match_substring_regex", pattern=rf"\A{before}(?:{text}){after}\z"
        )
        for before, after in itertools.product(_NEIGHBOURS, repeat=2)
    )
