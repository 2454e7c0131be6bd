"""Having dask move every partition's pieces to the partitions that they are for.

A few partitions simply get a task for each piece. That would grow as the square of their number, so
more go through the shuffle of dask's dataframes, with one row for each piece. On a cluster that is
the peer-to-peer shuffle, which spills to disk and survives the loss of a worker.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from dask.task_spec import Task, TaskRef
from dask.typing import Key

from serrate.execution.source import Chunk

_MOST_PIECES = 144

Graph: TypeAlias = dict[Key, Any]


def shuffled(
    name: str,
    cuts: Sequence[tuple[int, Task]],
    partitions: int,
    arrange: Callable[..., Chunk],
    on_cluster: bool,
) -> tuple[list[Task], Graph]:
    """Return a task for each new partition, and the other tasks that those need.

    Args:
        name: The end of the names of the tasks.
        cuts: For each old partition, its side and a task that gives its piece for each new one.
        arrange: Takes a new partition's pieces in the order of ``cuts``, each with its side.
    """
    keys = [(f"serrate-arrange-{name}", k) for k in range(partitions)]
    if len(cuts) * partitions > _MOST_PIECES and partitions > 1:
        frames, graph = _through_dataframes(name, cuts, partitions, on_cluster)
        return [
            Task(key, _unpacked, arrange, x) for key, x in zip(keys, frames, strict=True)
        ], graph
    graph = {cut.key: cut for _, cut in cuts}
    tasks = []
    for k, key in enumerate(keys):
        pieces = [
            Task((f"serrate-piece-{name}", j, k), _piece, side, cut.ref(), k)
            for j, (side, cut) in enumerate(cuts)
        ]
        graph |= {piece.key: piece for piece in pieces}
        tasks.append(Task(key, arrange, *(piece.ref() for piece in pieces)))
    return tasks, graph


def _piece(side: int, pieces: Sequence[Chunk], k: int) -> tuple[int, Chunk]:
    return side, pieces[k]


def _through_dataframes(
    name: str, cuts: Sequence[tuple[int, Task]], partitions: int, on_cluster: bool
) -> tuple[list[TaskRef], Graph]:
    import dask.dataframe as dd  # Slow to import, and small jobs do without.

    tasks = [
        Task((f"serrate-pack-{name}", j), _packed, j, side, Task(None, cut.func, *cut.args))
        for j, (side, cut) in enumerate(cuts)
    ]
    graph, unknown = {task.key: task for task in tasks}, [None] * (len(tasks) + 1)
    frame = dd.from_graph({}, _packed(0, 0, []), unknown, list(graph), f"serrate-frame-{name}")
    # Unlike `shuffle`, which hashes its key, this sends the value k to partition k.
    divisions, method = [*range(partitions), partitions - 1], "p2p" if on_cluster else "tasks"
    moved = frame.set_index("to", divisions=divisions, shuffle_method=method).optimize()
    return list(map(TaskRef, moved.__dask_keys__())), graph | dict(moved.__dask_graph__())


def _packed(number: int, side: int, pieces: Sequence[Chunk]) -> Any:
    import pandas as pd

    # Even an empty piece travels, so that a partition with no rows knows its columns.
    encoded = pa.array([pickle.dumps((side, x), 5) for x in pieces], pa.large_binary())
    columns = {"to": np.arange(len(pieces)), "from": np.full(len(pieces), number)}
    return pd.DataFrame({**columns, "piece": pd.arrays.ArrowExtensionArray(encoded)})


def _unpacked(arrange: Callable[..., Chunk], frame: Any) -> Chunk:
    pieces = pa.array(frame["piece"])
    return arrange(
        *(pickle.loads(pieces[int(k)].as_buffer()) for k in np.argsort(frame["from"].to_numpy()))
    )
