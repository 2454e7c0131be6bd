"""Having dask move every partition's pieces to the partitions that they are for.

The pieces form a matrix, with a row for each old partition and a column for each new one. So moving
them is a rechunk of a dask array, from rows to columns. On a cluster, dask does that peer to peer,
spilling to disk and surviving the loss of a worker. Elsewhere it takes a few rounds of tasks.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.array.dispatch import concatenate_lookup
from dask.sizeof import sizeof
from dask.task_spec import Task, TaskRef
from dask.typing import Key
from numpy.typing import NDArray

from serrate.execution.exchange.sending import limit_sending
from serrate.execution.source import Chunk

Graph: TypeAlias = dict[Key, Any]


class _Pieces(np.ndarray[Any, Any]):
    """Part of the matrix. To dask, a plain array of objects is as small as its pointers."""


sizeof.register(_Pieces, lambda pieces: sum(piece.nbytes for piece in pieces.flat))


def _joined(blocks: Sequence[_Pieces], axis: int = 0) -> _Pieces:
    return np.concatenate(blocks, axis).view(_Pieces)


concatenate_lookup.register(_Pieces, _joined)


def shuffled(
    name: str,
    cut: Callable[..., Sequence[Chunk]],
    arguments: Sequence[Sequence[Any]],
    arrange: Callable[[Sequence[Chunk]], Chunk],
    partitions: int,
    on_cluster: bool,
) -> tuple[list[Task], Graph]:
    """Return a task for each new partition, and the other tasks that those need.

    Args:
        name: The end of the names of the tasks.
        cut: Given one old partition's ``arguments``, returns its piece for each new one.
        arrange: Given a new partition's pieces in order, returns its rows.
    """
    source, count = f"serrate-cut-{name}", len(arguments)
    cuts = [Task((source, j, 0), _as_row, cut, *own) for j, own in enumerate(arguments)]
    rows = da.Array({x.key: x for x in cuts}, source, ((1,) * count, (partitions,)), object)
    columns = rows.rechunk(
        (count, 1),
        # No block on the way may have more pieces than a row or a column has.
        block_size_limit=rows.itemsize * max(count, partitions),
        method="p2p" if on_cluster and min(count, partitions) > 1 else "tasks",
    )
    tasks = [
        Task((f"serrate-arrange-{name}", k), _from_column, arrange, TaskRef((columns.name, 0, k)))
        for k in range(partitions)
    ]
    return tasks, dict(columns.__dask_graph__())


def _as_row(cut: Callable[..., Sequence[Chunk]], *arguments: Any) -> _Pieces:
    limit_sending()
    return np.fromiter(cut(*arguments), object)[np.newaxis].view(_Pieces)


def _from_column(arrange: Callable[[Sequence[Chunk]], Chunk], column: NDArray[Any]) -> Chunk:
    return arrange(list(column.flat))
