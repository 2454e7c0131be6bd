"""`sr.zip_no_broadcast`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.layouts.types import Parameters
from serrate.operations._records import named_arrays
from serrate.operations.records.zip import zip as zip_arrays
from serrate.operations.registration import operation


@operation
def zip_no_broadcast(
    arrays: Mapping[str, ArrayLike] | Sequence[ArrayLike],
    *,
    parameters: Parameters | None = None,
    with_name: str | None = None,
) -> Array:
    """Zip arrays that are all flat, or all lists of the same lengths.

    This is no faster than `zip`, which already skips the checks that it can.

    >>> sr.zip_no_broadcast({"x": sr.Array([[1], []]), "y": sr.Array([[2], []])}).to_list()
    [[{'x': 1, 'y': 2}], []]
    """
    depths = {min(to_layout(array).type.ndim, 2) for array in named_arrays(arrays)[1]}
    if len(depths) > 1:
        raise ValueError("some of the arrays are flat and some are lists\nUse sr.zip.")
    return Array(zip_arrays(arrays, depths.pop(), parameters=parameters, with_name=with_name))
