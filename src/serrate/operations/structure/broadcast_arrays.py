"""`sr.broadcast_arrays`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from serrate.algorithms.broadcast.broadcast import PARAMETER_RULES, broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, to_operands
from serrate.layouts.layout import Layout, Leaf, Record
from serrate.operations.registration import operation


@implements(np.broadcast_arrays)
@operation
def broadcast_arrays(
    *arrays: ArrayLike,
    depth_limit: int | None = None,
    broadcast_parameters_rule: str = "one_to_one",
    left_broadcast: bool = True,
    right_broadcast: bool = True,
) -> list[Array]:
    """Return the arrays with one common list structure, down to at most ``depth_limit`` levels.

    >>> weights, _ = sr.broadcast_arrays(sr.Array([10, 20]), sr.Array([[1, 2], [3]]))
    >>> weights.to_list()
    [[10, 10], [20]]
    """
    if broadcast_parameters_rule not in PARAMETER_RULES:
        raise ValueError(
            f"there is no rule {broadcast_parameters_rule!r} for the parameters of lists\n"
            f"Pass one of {list(PARAMETER_RULES)}."
        )

    def at_values(inner: Sequence[Layout], axis: int, _: Present) -> Sequence[Layout] | None:
        are_values = all(isinstance(x, Leaf | Record) or x.is_string for x in inner)
        return inner if are_values or axis + 1 == depth_limit else None

    layouts, _ = to_operands(arrays)
    results = broadcast(
        layouts,
        at_values,
        left=left_broadcast,
        right=right_broadcast,
        rule=broadcast_parameters_rule,
    )
    return [Array(result) for result in results]
