"""`sr.parameters`."""

from __future__ import annotations

import copy
from typing import Any

from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.registration import operation


@operation
def parameters(array: ArrayLike) -> dict[str, Any]:
    """Return a copy of the parameters of the array's outermost items.

    >>> sr.parameters(sr.with_name(sr.Array([{"x": 1}]), "Point"))
    {'__record__': 'Point'}
    """
    return copy.deepcopy(dict(as_operand(array)[0].parameters))
