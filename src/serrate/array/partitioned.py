"""What an array has because it is cut into partitions. An eager array counts as one."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any, Generic, Self, TypeVar

import dask.base
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.sizeof import sizeof
from dask.task_spec import List, Task, TaskRef
from dask.tokenize import tokenize

from serrate.algorithms.indexing.positions import Span
from serrate.algorithms.indexing.row_index import slice_rows
from serrate.algorithms.structure.concatenate import concatenate_rows
from serrate.array.attrs import with_lines_of
from serrate.array.operands import HoldsLayout
from serrate.backends.tracer import TYPETRACER, TypeTracer, as_node
from serrate.execution.collection import Collection, assemble_chunks, compute_together
from serrate.execution.dask.handed_over import computed_alone
from serrate.execution.dask.layer import partition_graph
from serrate.execution.dask.partitioned_output import PartitionedOutput
from serrate.execution.dask.submit import interruptible
from serrate.execution.exchange import transport  # noqa: F401
from serrate.execution.settings import Settings, at_least
from serrate.execution.source import is_computed_earlier
from serrate.execution.sources.memory import MemorySource
from serrate.execution.sources.persisted import persist_on
from serrate.execution.sources.repartitioned import (
    PartitionSlice,
    RepartitionedSource,
    count_rows,
    routes_by_count,
    routes_by_rows,
)
from serrate.ir.chain import npartitions_of
from serrate.ir.primitive import PRIMITIVES
from serrate.ir.program import walk
from serrate.layouts.buffers import to_buffers
from serrate.layouts.layout import Layout
from serrate.layouts.move import to_host, undeferred

Rows = TypeVar("Rows", bound="Partitioned")


class Partitioned(HoldsLayout, Collection):
    """A mixin with the methods that a user of dask expects."""

    __slots__ = ()

    def _partitioned_rows(self) -> Layout | None:
        return self._layout if self._is_lazy and not self._is_item else None

    def _with_rows(self, layout: Layout) -> Self:
        other = copy.copy(self)
        object.__setattr__(other, "_layout", layout)
        return with_lines_of(other, ())

    @property
    def _is_lazy(self) -> bool:
        return self._layout.xp is TYPETRACER

    def _all_rows(self, action: str) -> Layout:
        if self._is_item:
            raise TypeError(f"cannot {action} a single value\nCall its compute() instead.")
        return undeferred(self._layout)

    @property
    def npartitions(self) -> int:
        """The number of partitions."""
        return npartitions_of(as_node(self._layout.length).domain) if self._is_lazy else 1

    @property
    def partitions(self) -> PartitionIndexer[Self]:
        """The rows of some partitions: index this with an integer, a slice or a list.

        >>> x = sr.Array([1, 2, 3, 4, 5, 6]).repartition(npartitions=3)
        >>> x.partitions[[-1, 0]].compute()
        <Array [5, 6, 1, 2] type='4 * int64'>
        """
        return PartitionIndexer(self._with_rows(self._all_rows("take partitions of")))

    def repartition(
        self, npartitions: int | None = None, *, rows_per_partition: int | None = None
    ) -> Self:
        """Return the same rows as a lazy array with other partitions.

        Args:
            npartitions: Join neighbouring partitions, or split each evenly, to make this many.
            rows_per_partition: Give each but the last this many rows. Counting the rows of a lazy
                array takes one read of it, which runs now.

        >>> sr.Array([1, 2, 3, 4, 5]).repartition(rows_per_partition=2).npartitions
        3
        """
        layout = self._all_rows("repartition")
        if (npartitions is None) == (rows_per_partition is None):
            raise TypeError(
                "repartition needs one way to cut the rows\n"
                "Pass either npartitions= or rows_per_partition=."
            )
        count = at_least(1, "npartitions", 1 if npartitions is None else npartitions)
        step = rows_per_partition
        if step is not None:
            step = at_least(1, "rows_per_partition", step)
        if not self._is_lazy:
            rows = int(layout.length)
            starts = (
                range(0, rows or 1, step) if step else [rows * k // count for k in range(count)]
            )
            return self._with_rows(MemorySource(to_host(layout), [*starts, rows]).trace())
        if step is not None:
            layout = RepartitionedSource(layout, routes_by_rows(count_rows(layout), step)).trace(
                like=layout
            )
        elif count != self.npartitions:
            layout = RepartitionedSource(layout, routes_by_count(self.npartitions, count)).trace(
                like=layout
            )
        return self._with_rows(layout)

    def head(self, n: int = 5, **options: Any) -> Self:
        """Return the first ``n`` rows, reading little more than it takes to find them.

        ``options`` are those of `compute`.

        >>> sr.Array([1, 2, 3, 4, 5, 6]).repartition(npartitions=3).head(3)
        <Array [1, 2, 3] type='3 * int64'>
        """
        layout, wrap = self._all_rows("take the head of"), self._with_rows
        first = Span(None, at_least(0, "n", n), 1)
        nodes = walk(PartitionedOutput.of(layout).nodes) if self._is_lazy else []
        if not nodes or any(PRIMITIVES[x.op].is_collective for x in nodes):
            # Each partition by itself would repeat the stages that read all of them.
            computed: Self = wrap(slice_rows(layout, first)).compute(**options)
            return computed
        dask_options = dict(options)
        settings = Settings.capture(dask_options.pop("backend", None))
        may_stop = not any(map(is_computed_earlier, nodes))
        found: list[Layout] = []
        rows = 0
        while rows < n and len(found) < self.npartitions:
            settings = replace(settings, enough_rows=n - rows if may_stop else None)
            (part,), _ = compute_together([self.partitions[len(found)]], settings, dask_options)
            found.append(part._layout)
            rows += found[-1].length
        found = found or [self.partitions[:0].compute(**options)._layout]
        return wrap(slice_rows(concatenate_rows(found), first))

    def persist(self, backend: str | None = None, **dask_options: Any) -> Self:
        """Compute the partitions and keep them, on the workers if there is a cluster.

        The result is a lazy array that reads no file. Every field is kept, so select first.

        Args:
            backend: The backend that computes them. With ``"cupy"`` they also stay on the GPU, so
                that later stages copy only their results. Any that do not fit are on the host.
            **dask_options: Passed to `dask.persist`.

        >>> sr.Array([1, 2, 3]).repartition(npartitions=2).persist()
        <Array (lazy, 2 partitions) type='## * int64'>
        """
        kept: Self
        if backend is None:
            scheduler = interruptible(dask_options.pop("scheduler", None), [self])
            with computed_alone():
                (kept,) = dask.base.persist(
                    self, traverse=False, scheduler=scheduler, **dask_options
                )
        elif self._is_item:
            kept = self.compute(backend, **dask_options)
        else:
            lazy = self if self._is_lazy else self.repartition(1)
            kept = self._with_rows(persist_on(lazy._layout, backend, dask_options))
        return kept

    def visualize(self, filename: str | None = "mydask", **options: Any) -> Any:
        """Draw the tasks with `dask.visualize`. `serrate.explain` tells what is inside them."""
        return dask.base.visualize(self, filename=filename, traverse=False, **options)

    def to_delayed(self) -> list[Delayed]:
        """Return a `dask.delayed` for each partition, which computes to an eager array.

        >>> first, _ = sr.Array([1, 2, 3, 4]).repartition(npartitions=2).to_delayed()
        >>> first.compute()
        <Array [1, 2] type='2 * int64'>
        """
        return self._to_delayed("delayed")

    def _to_delayed(self, collection: str) -> list[Delayed]:
        """Return the partitions that a kind of dask collection is to be made from."""
        layout = self._all_rows("take partitions of")
        if (request := self._request()) is None:
            return self.repartition(1)._to_delayed(collection)
        output = PartitionedOutput.of(layout)
        keys, graph = partition_graph(output, Settings.capture(), collection)
        name = f"serrate-array-{tokenize(self, collection)}"
        tasks = [
            Task((name, k), assemble_chunks, request.assemble, List(TaskRef(key)))
            for k, key in enumerate(keys)
        ]
        layer = MaterializedLayer({**graph, **{task.key: task for task in tasks}})
        whole = HighLevelGraph({name: layer}, {name: set()})
        return [Delayed(task.key, whole, layer=name) for task in tasks]


class PartitionIndexer(Generic[Rows]):
    """What ``array.partitions`` is."""

    def __init__(self, array: Rows) -> None:
        self._layout, self._wrap, self._count = array._layout, array._with_rows, array.npartitions

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, where: int | slice | Iterable[int]) -> Rows:
        if isinstance(where, slice):
            chosen = list(range(self._count)[where])
        else:
            chosen = list(map(self._position, where if isinstance(where, Iterable) else [where]))
        layout = self._layout
        if layout.xp is not TYPETRACER:
            return self._wrap(concatenate_rows([layout] * len(chosen) or [layout.slice(0, 0)]))
        if chosen != list(range(self._count)):
            layout = RepartitionedSource(
                layout, [[PartitionSlice(k)] for k in chosen] or [[]]
            ).trace(like=layout)
        return self._wrap(layout)

    def _position(self, index: Any) -> int:
        if isinstance(index, bool) or not isinstance(index, Integral):
            raise TypeError(
                f"cannot choose a partition by {type(index).__name__}\n"
                "Use an integer, a slice or a list of integers."
            )
        if not -self._count <= int(index) < self._count:
            raise IndexError(
                f"partition {index} is out of range\nUse one from 0 to {self._count - 1}."
            )
        return int(index) % self._count


def _size(array: HoldsLayout) -> int:
    """Return the bytes that an eager array takes to send. A lazy one holds no data."""
    layout = array._layout
    buffers = () if isinstance(layout.xp, TypeTracer) else to_buffers(layout).values()
    return object.__sizeof__(array) + sum(int(buffer.nbytes) for buffer in buffers)


sizeof.register(HoldsLayout, _size)
