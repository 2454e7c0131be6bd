"""Making collections that dask computes together share one plan, and come back in order.

``dask.compute`` groups its collections by ``__dask_optimize__``, and returns the results group by
group. With one optimiser for all of ours, ``dask.compute(a, delayed, b)`` would give ``a, b,
delayed``; with one each, ``a`` and ``b`` would never meet, and each would read the data.

So each collection gets an optimiser of its own, all with one hash. When dask groups them, its
dictionary has to compare them. The comparison pools their layers and answers False: every group
has one member, which keeps the order, and every optimiser then hands out the same pooled layer.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Mapping
from typing import Any

from dask.highlevelgraph import HighLevelGraph, Layer, MaterializedLayer
from dask.task_spec import Task
from dask.typing import Key

from serrate.execution.dask.layer import PlanLayer


class _Latest(threading.local):
    """dask asks a collection for its graph and then for its optimiser; this links the two."""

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
            self._layer.pool_with(other._layer)
            # Every pair is compared, so make the comparisons that remain trivial.
            self._layer, other._layer = self._layer.pooled, other._layer.pooled
        return False

    def __call__(self, graph: Any, keys: Any, **options: Any) -> Any:
        """Return a graph with each of our layers replaced by the one that it was pooled into."""
        if not isinstance(graph, HighLevelGraph):
            return graph
        ours = {
            name: layer.pooled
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
    tasks = {
        k: x.substitute(dict(keys.items())) if isinstance(x, Task) else x for k, x in layer.items()
    }
    return MaterializedLayer(tasks, layer.annotations)
