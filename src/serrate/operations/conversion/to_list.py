"""`sr.to_list`."""

from __future__ import annotations

from typing import Any

from serrate.array.array import Array
from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.registration import operation


@operation
def to_list(array: ArrayLike) -> Any:
    """Return an eager array's values as Python objects.

    >>> sr.to_list(sr.Array([{"x": [1, None]}]))
    [{'x': [1, None]}]
    """
    return Array._of(*as_operand(array)).to_list()
