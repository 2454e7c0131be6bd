"""Computing the partitions of lazy rows one after another, for a reader that takes them in order.

Asking dask for each partition by itself would repeat all that they share, such as the read that
finds the mean in ``x - mean(x)``. So each task runs with the first partition that needs it, and its
result is kept until the last one that does.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dask.core import get_dependencies
from dask.task_spec import DataNode
from dask.typing import Key

from serrate.execution.dask.job import GraphNode
from serrate.execution.dask.layer import partition_graph
from serrate.execution.dask.partitioned_output import PartitionedOutput
from serrate.execution.dask.submit import Tasks
from serrate.execution.settings import Settings
from serrate.execution.source import Chunk, is_computed_earlier
from serrate.ir.program import walk


def chunks_in_order(
    output: PartitionedOutput, settings: Settings, dask_options: Mapping[str, Any]
) -> Iterator[Chunk]:
    """Yield each partition, which is computed only when it is asked for."""
    settings = settings.with_scheduler(dask_options)
    keys, graph = partition_graph(output, settings)
    on_cluster = settings.on_cluster
    if on_cluster and any(map(is_computed_earlier, walk(output.nodes))):
        # To move rows between workers, the scheduler must know all the tasks that receive them.
        futures = Tasks(graph, keys).persist(**dask_options)[::-1]
        while futures:
            yield futures.pop().result()
        return

    turns, last_use = _turns(graph, keys)
    kept: dict[Key, Any] = {}
    for turn, (key, own) in enumerate(zip(keys, turns, strict=True)):
        wanted = [x for x in own if x == key or last_use[x] > turn]
        needed = {x for each in own for x in get_dependencies(graph, each) if x in kept}
        earlier = {x: kept[x] if on_cluster else DataNode(x, kept[x]) for x in needed}
        tasks = Tasks({**earlier, **{x: graph[x] for x in own}}, wanted)
        run = tasks.persist if on_cluster else tasks.compute
        kept.update(zip(wanted, run(**dask_options), strict=True))
        yield kept[key].result() if on_cluster else kept[key]
        kept = {x: value for x, value in kept.items() if last_use[x] > turn}


def _turns(
    graph: Mapping[Key, GraphNode], keys: Sequence[Key]
) -> tuple[list[list[Key]], dict[Key, int]]:
    """Return the tasks that each key is the first to need, and the last turn that reads each."""
    turns: list[list[Key]] = []
    last_use: dict[Key, int] = {}
    for turn, key in enumerate(keys):
        turns.append([])
        pending = [key]
        while pending:
            task = pending.pop()
            if task not in last_use:
                turns[turn].append(task)
                pending += [x for x in get_dependencies(graph, task) if x in graph]
            last_use[task] = turn
    return turns, last_use
