"""What the operations that fill an array's structure share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from serrate.algorithms.broadcast.descend import map_values
from serrate.algorithms.structure.flatten import without_options
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, HoldsLayout, as_operand
from serrate.interop.python.from_python import from_strings
from serrate.interop.python.times import for_numpy
from serrate.layouts.layout import Layout, Leaf
from serrate.layouts.move import on_one_nplike
from serrate.layouts.time_zones import with_zone, zone_of


def filled_like(
    array: ArrayLike,
    number: Any,
    text: str | bytes,
    dtype: DTypeLike | None,
    including_unknown: bool,
) -> Array:
    """Return an array with every number and every string replaced. No value is read."""
    is_lazy_value = isinstance(number, HoldsLayout)
    (layout, is_item), (given, _) = as_operand(array), as_operand(number if is_lazy_value else 0)
    layout, given = on_one_nplike([layout, given])
    xp = layout.xp
    if is_lazy_value:
        given = without_options(given, "the value to fill with")
        if not isinstance(given, Leaf) or xp.known(given.length) != 1:
            raise TypeError(f"cannot fill with {number!r}\nPass a number, or an array of them.")
        number = xp.item(given.data, 0)

    def fill(values: Layout) -> Layout:
        if isinstance(values, Leaf) and values.unknown and not (including_unknown and dtype):
            return values
        if isinstance(values, Leaf) or dtype is not None:
            kind = np.dtype(values.dtype if isinstance(values, Leaf) and dtype is None else dtype)
            with np.errstate(invalid="ignore"):
                plain = for_numpy(number) if kind.kind in "mM" and not is_lazy_value else number
                value = xp.astype(plain, kind) if is_lazy_value else np.full((), plain, kind)[()]
            own = {} if values.is_string else values.parameters
            return Leaf(xp, xp.full(values.length, value), with_zone(own, kind, zone_of(own)))
        encoded = text if isinstance(text, bytes) else text.encode()
        is_text = values.parameters["__array__"] == "string"
        string = from_strings([encoded.decode() if is_text else encoded], is_text)
        return on_one_nplike([values, string])[1].take(xp.zeros(values.length))

    return wrap(map_values(layout, fill), is_item)
