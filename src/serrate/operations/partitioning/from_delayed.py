"""`sr.from_delayed`."""

from __future__ import annotations

import functools
from typing import Any

from dask.delayed import Delayed
from dask.task_spec import TaskRef

from serrate.array.array import Array
from serrate.execution.dask.handed_over import code_in_graphs
from serrate.execution.sources.external import DelayedSource
from serrate.operations.partitioning._declared import admit, declared_type


def from_delayed(partitions: Any, type: Any = None) -> Array:
    """Return a lazy array with a partition for each `dask.delayed` or future.

    Args:
        partitions: One of them, or an iterable. Each gives a Serrate, Awkward or NumPy array, or
            lists.
        type: The type of a row, or its text. It is required, and every result is checked.

    >>> import dask
    >>> parts = [dask.delayed(list)([[1, 2], []]), dask.delayed(list)([[3]])]
    >>> sr.from_delayed(parts, type="var * int64").compute()
    <Array [[1, 2], [], [3]] type='3 * var * int64'>
    """
    row = declared_type(type)
    parts = [partitions] if isinstance(partitions, Delayed | TaskRef) else list(partitions)
    if not parts or not all(isinstance(part, Delayed | TaskRef) for part in parts):
        raise TypeError(
            "the partitions must be one or more dask.delayed objects or futures\n"
            "To cut an array that is in memory, use sr.Array(array).repartition(npartitions)."
        )
    graph: dict[Any, Any] = {}
    # Partitions often share one graph, which is then copied once.
    for shared in {id(x.dask): x.dask for x in parts if isinstance(x, Delayed)}.values():
        graph.update(shared)
    results = [TaskRef(part.key) if isinstance(part, Delayed) else part for part in parts]
    load = functools.partial(admit, type=row, maker="a task")
    return Array(DelayedSource(row, load, results, graph, code_in_graphs if graph else set).trace())
