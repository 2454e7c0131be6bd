"""`sr.enforce_type`."""

from __future__ import annotations

import sys
from typing import Any

from serrate.algorithms.structure.enforce import enforce
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.type_parser import parse_type
from serrate.layouts.types import Type
from serrate.operations.registration import operation


@operation
def enforce_type(array: ArrayLike, type: Any) -> Array:
    """Convert the items of an array to a type: a string, or a Serrate or Awkward type of one item.

    - Numbers are cast to any dtype.
    - Lists change between ``var`` and a fixed size, if they all have that size.
    - An option can be added, or removed if nothing is missing. ``?unknown`` makes all missing.
    - Records lose the fields that the type lacks, and gain its option fields as missing values.
    - A union gains variants, loses unused ones, has one converted, or becomes a single type.

    What only the values can show is checked as they are computed.

    >>> sr.enforce_type(sr.Array([{"x": 1, "y": 2}]), "{x: float32, z: ?bool}").to_list()
    [{'x': 1.0, 'z': None}]
    """
    layout, is_item = as_operand(array)
    return wrap(enforce(layout, _item_type(type)), is_item)


def _item_type(type: Any) -> Type:
    awkward = sys.modules.get("awkward")
    if isinstance(type, str) or (awkward is not None and isinstance(type, awkward.types.Type)):
        # Without a length in front, the size of a regular list would be taken for one.
        return parse_type(f"## * {type}")
    if not isinstance(type, Type):
        raise TypeError(
            f"expected the type of one item, but got {type.__class__.__name__}\n"
            "Pass a string such as 'var * float32', or another array's .type.content."
        )
    return type
