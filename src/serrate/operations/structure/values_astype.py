"""`sr.values_astype`."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from serrate.algorithms.broadcast.descend import map_values
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.layout import Layout, Leaf
from serrate.layouts.time_zones import with_zone, zone_of
from serrate.operations.registration import operation


@operation
def values_astype(array: ArrayLike, to: DTypeLike, *, including_unknown: bool = False) -> Array:
    """Convert every number to a dtype. Strings stay as they are.

    >>> sr.values_astype(sr.Array([[1.7, -1.7], []]), "int32").to_list()
    [[1, -1], []]
    """
    dtype = np.dtype(to)
    if dtype.kind not in "biufcmM":
        raise TypeError(f"an array cannot hold numbers of dtype {dtype}\nPass a numeric dtype.")

    def convert(values: Layout) -> Layout:
        if not isinstance(values, Leaf) or (values.unknown and not including_unknown):
            return values
        parameters = with_zone(values.parameters, dtype, zone_of(values.parameters))
        return Leaf(values.xp, values.xp.astype(values.data, dtype), parameters)

    layout, is_item = as_operand(array)
    return wrap(map_values(layout, convert), is_item)
