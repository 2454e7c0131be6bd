"""`sr.to_dask_array`."""

from __future__ import annotations

from typing import Any

import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize
from numpy.typing import NDArray

from serrate.array.array import Array
from serrate.array.dispatch import also_method
from serrate.array.operands import ArrayLike, to_layout
from serrate.backends.cpu.nplike import NUMPY
from serrate.execution.sources.repartitioned import count_rows
from serrate.interop.numpy import to_ndarray
from serrate.layouts.buffers import blank
from serrate.layouts.types import ListType, Type


@also_method
def to_dask_array(array: ArrayLike, lengths: bool = False) -> Any:
    """Return an array with no variable-length lists as a `dask.array`, a chunk a partition.

    An option type gives masked chunks, and records a structured dtype.

    Args:
        array: The rows.
        lengths: Whether to count each partition's rows now, in one read. Otherwise dask does not
            know a lazy array's length, and refuses operations that need it.

    >>> x = sr.Array([1.0, 2.0, 3.0]).repartition(npartitions=2)
    >>> sr.to_dask_array(x * 2, lengths=True)[1:].compute()
    array([4., 6.])
    """
    import dask.array as da

    whole = Array(array)
    layout = to_layout(whole)
    if _is_ragged(layout.type):
        raise ValueError(
            f"a dask array cannot hold rows of type {layout.type}\n"
            "Give the lists one length with sr.pad_none(array, n, clip=True), or use sr.flatten."
        )
    meta = to_ndarray(blank(NUMPY, layout.type, 0))
    rows: list[Any] = [np.nan] * whole.npartitions
    if (known := layout.xp.known(layout.length)) is not None:
        rows = [known]
    elif lengths:
        rows = count_rows(layout)
    parts: list[Any] = whole._to_delayed("array")
    name, inner = f"to-dask-array-{tokenize(parts[0].key, rows)}", (0,) * (meta.ndim - 1)
    tasks = [
        Task((name, k, *inner), _chunk, TaskRef(part.key), rows[k]) for k, part in enumerate(parts)
    ]
    graph = HighLevelGraph.from_collections(name, {task.key: task for task in tasks}, parts[:1])
    return da.Array(graph, name, (tuple(rows), *[(size,) for size in meta.shape[1:]]), meta=meta)


def _is_ragged(type: Type) -> bool:
    return isinstance(type, ListType) or any(map(_is_ragged, type.children))


def _chunk(partition: Array, rows: float) -> NDArray[Any]:
    if not np.isnan(rows) and len(partition) != rows:
        raise ValueError(
            f"a partition has {len(partition)} rows, but had {rows} when they were counted\n"
            "If a function selects them at random, call persist() before sr.to_dask_array."
        )
    return to_ndarray(to_layout(partition))
