"""`sr.with_parameter`."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.layout import Layout, Leaf, Lists
from serrate.layouts.types import is_string
from serrate.operations.registration import operation


@operation
def with_parameter(array: ArrayLike, parameter: str, value: Any) -> Array:
    """Return an array whose outermost items have a parameter: a JSON value, or None to remove it.

    >>> print(sr.with_parameter(sr.Array([1.5]), "unit", "GeV").type)
    1 * float64[parameters={"unit": "GeV"}]
    """
    layout, is_item = as_operand(array)
    changed = {**layout.parameters, parameter: json.loads(json.dumps(value))}
    if is_string(changed) and not (isinstance(layout, Lists) and _is_bytes(layout.content)):
        raise TypeError(f"items of type {layout.type} cannot be strings\nUse lists of uint8.")
    return wrap(
        layout.with_parameters({k: v for k, v in changed.items() if v is not None}), is_item
    )


def _is_bytes(layout: Layout) -> bool:
    return isinstance(layout, Leaf) and layout.dtype == np.uint8
