"""Making the collections in one `dask.compute` call share a plan, and come back in order.

``dask.compute`` groups its collections by their ``__dask_optimize__``, optimises each group
separately, and returns the results group by group. Neither obvious choice works. If all of
Serrate's collections had one optimiser, ``dask.compute(a, delayed, b)`` would return ``a, b,
delayed``. If each had an unrelated one, ``a`` and ``b`` would each read the data.

So each collection gets an `Optimiser` of its own, and all of those have the same hash. dask groups
them in a dictionary, which therefore has to compare them. The comparison merges their layers as a
side effect, and answers False. Every group then has one member, which keeps the order, and every
optimiser returns the same merged layer, which is computed once.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Mapping
from typing import Any

from dask.highlevelgraph import HighLevelGraph, Layer, MaterializedLayer
from dask.task_spec import Task
from dask.typing import Key

from serrate.execution.dask.admission import guarded
from serrate.execution.dask.layer import PlanLayer
from serrate.execution.worker.memory import ALL_ROWS


class _Latest(threading.local):
    """The layer that this thread last gave to dask.

    dask asks a collection for its graph and then for its optimiser, which finds the layer here.
    """

    layer: weakref.ref[PlanLayer] | None = None


_latest = _Latest()


def offer(layer: PlanLayer) -> None:
    """Note the layer that a collection is about to hand to dask."""
    _latest.layer = weakref.ref(layer)


class Optimiser:
    """The ``__dask_optimize__`` of the collection whose layer has a given name."""

    def __init__(self, name: str | None) -> None:
        layer = None if _latest.layer is None else _latest.layer()
        self._layer = layer if layer is not None and layer.name == name else None

    def __hash__(self) -> int:
        return 0

    def __eq__(self, other: object) -> bool:
        if type(other) is not Optimiser or self._layer is other._layer:
            return self is other
        if self._layer is not None and other._layer is not None:
            self._layer.merge_with(other._layer)
            # Every pair is compared, so make the comparisons that remain trivial.
            self._layer, other._layer = self._layer.merged, other._layer.merged
        return False

    def __call__(self, graph: Any, keys: Any, **options: Any) -> Any:
        """Return a graph with each of our layers replaced by the one that it was merged into."""
        if not isinstance(graph, HighLevelGraph):
            return graph
        ours = {
            name: layer.merged
            for name, layer in graph.layers.items()
            if isinstance(layer, PlanLayer)
        }
        own_keys = {
            key: own
            for name, layer in ours.items()
            for key, own in layer.job.own_keys(name).items()
        }
        layers: dict[str, Any] = {layer.name: layer for layer in ours.values()}
        dependencies: dict[str, set[str]] = {name: set() for name in layers}
        for name, layer in graph.layers.items():
            if name not in ours:
                below = graph.dependencies[name]
                dependencies[name] = {ours[x].name if x in ours else x for x in below}
                layers[name] = layer if below.isdisjoint(ours) else _redirected(layer, own_keys)
        return HighLevelGraph(layers, dependencies)


def _redirected(layer: Layer, keys: Mapping[Key, Key]) -> Layer:
    """Return a layer whose tasks, such as dask's finalisers, use other keys for their inputs."""
    tasks = dict(layer)
    substitutes: dict[Key, Any] = dict(keys)
    for key, task in layer.items():
        if isinstance(task, Task):
            # The keys of partitions are tuples. A finaliser brings all of an array's together.
            partitions = sorted(
                keys[x] for x in task.dependencies if x in keys and type(x) is tuple
            )
            *guards, tasks[key] = guarded(task.substitute(substitutes), partitions, ALL_ROWS)
            tasks.update({guard.key: guard for guard in guards})
    return MaterializedLayer(tasks, layer.annotations)
