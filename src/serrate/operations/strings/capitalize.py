"""`sr.str.capitalize`."""

from __future__ import annotations

from typing import Any

from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def capitalize(array: ArrayLike) -> Any:
    """Return each string with its first character in upper case and the rest in lower case.

    In bytes, only ASCII letters change.

    >>> sr.str.capitalize(sr.Array([["top Quark"], []])).to_list()
    [['Top quark'], []]
    """
    return map_strings(array, "utf8_capitalize")
