"""`sr.zip`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.structure.combinatorics import Slots
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, to_operands
from serrate.layouts.layout import Layout, Option
from serrate.layouts.types import Parameters
from serrate.operations._records import named_arrays, record_parameters
from serrate.operations.registration import operation


@operation
def zip(
    arrays: Mapping[str, ArrayLike] | Sequence[ArrayLike],
    depth_limit: int | None = None,
    *,
    parameters: Parameters | None = None,
    with_name: str | None = None,
    right_broadcast: bool = False,
    optiontype_outside_record: bool = False,
) -> Array:
    """Broadcast arrays into records (from a dict) or tuples, as deep as their lists go.

    ``depth_limit=1`` makes records of the rows, whatever they hold. With
    ``optiontype_outside_record``, a missing field makes its whole record missing.

    >>> sr.zip({"x": sr.Array([[1, 2], []]), "y": sr.Array([10, 20])}).to_list()
    [[{'x': 1, 'y': 10}, {'x': 2, 'y': 10}], []]
    """
    if depth_limit is not None and depth_limit < 1:
        raise ValueError(f"depth_limit is {depth_limit}\nPass None, or 1 or more.")
    names, values = named_arrays(arrays)
    layouts, is_item = to_operands(values)
    slots = Slots(names, record_parameters(parameters, with_name))

    def at_fields(inner: Sequence[Layout], axis: int, _: Present) -> Sequence[Layout] | None:
        if axis + 1 != depth_limit and any(x.type.ndim != 1 for x in inner):
            return None
        if optiontype_outside_record and any(isinstance(x, Option) for x in inner):
            return None
        return [slots.record(inner)]

    return wrap(broadcast(layouts, at_fields, right=right_broadcast)[0], is_item)
