"""`sr.from_dask_array`."""

from __future__ import annotations

from typing import Any

import numpy as np

from serrate.array.array import Array
from serrate.array.operands import to_layout
from serrate.operations.partitioning.from_delayed import from_delayed


def from_dask_array(array: Any) -> Array:
    """Return a `dask.array` as a lazy array, with a partition for each chunk of its first axis.

    Its other axes become regular dimensions. For masked chunks, use `from_delayed` with a type.

    >>> import dask.array as da
    >>> sr.from_dask_array(da.ones((6, 2), chunks=(3, 1)))
    <Array (lazy, 2 partitions) type='## * 2 * float64'>
    """
    import dask.array as da

    if not isinstance(array, da.Array):
        raise TypeError(
            f"expected a dask array, but got {type(array).__name__}\n"
            "To cut an array that is in memory, use sr.Array(array).repartition(npartitions)."
        )
    if not array.ndim or np.isnan(array.shape[1:]).any() or array.dtype.kind == "O":
        raise ValueError(
            f"cannot tell the type of a row from shape {array.shape} and dtype {array.dtype}\n"
            "Use sr.from_delayed(array.to_delayed().ravel(), type=...)."
        )
    row = to_layout(np.empty((0, *array.shape[1:]), array.dtype)).type
    whole_rows = array.rechunk(dict.fromkeys(range(1, array.ndim), -1))
    return from_delayed(whole_rows.to_delayed().ravel(), row)
