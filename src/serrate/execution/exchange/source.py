"""The result of an exchange, as the source of later stages. Only the columns they read move."""

from __future__ import annotations

import copy
import dataclasses
import functools
import itertools
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from dask.task_spec import Task, TaskRef

from serrate.algorithms.rows.arrangements import Arrangement, Grouped, Matched, Sorted
from serrate.algorithms.rows.exchange import Side
from serrate.execution.dask.layer import layer_name, partition_graph
from serrate.execution.dask.partitioned_output import PartitionedOutput
from serrate.execution.exchange.abridged import abridged
from serrate.execution.exchange.arranging import Aggregate, Arranger
from serrate.execution.exchange.routing import Router
from serrate.execution.exchange.tables import KEYS, REQUESTS, ROWS, under, within
from serrate.execution.settings import Settings
from serrate.execution.source import Bulk, Chunk, Feed, Reader, Source
from serrate.execution.sources.memory import read_chunk
from serrate.ir.digest import digest_of
from serrate.ir.node import Node
from serrate.layouts.buffers import BufferKey, Items, Path
from serrate.layouts.layout import Record
from serrate.layouts.types import ListType, RecordType


class _Aggregates(dict[str, tuple[Aggregate, PartitionedOutput]]):
    """What has been asked of a group-by's groups, by name, with the buffers that each needs."""


# Equal sources stand for one another, so they must all know the same aggregates.
_aggregates: weakref.WeakValueDictionary[str, _Aggregates] = weakref.WeakValueDictionary()


class ExchangedSource(Source):
    """Records with the last side's ``rows``, arranged, and for a join the other's ``requests``."""

    def __init__(self, sides: Sequence[Side], arrangement: Arrangement, npartitions: int) -> None:
        records = [Record(x.keys.xp, {KEYS: x.keys, ROWS: x.rows}, x.keys.length) for x in sides]
        self.sides = [PartitionedOutput.of(each) for each in records]
        short = abridged(sides[0].keys) if isinstance(arrangement, Grouped) else {}
        self._abridged = PartitionedOutput(short, [self.sides[0].nodes[0], *short.values()])
        self._key_type, rows = sides[0].keys.type, sides[-1].rows.type
        fields = {ROWS: rows if isinstance(arrangement, Sorted) else ListType(rows)}
        self.type = RecordType(fields | ({REQUESTS: sides[0].rows.type} if sides[1:] else {}))
        self._always_computed: Sequence[BufferKey] = ()
        self._arrange(arrangement, npartitions)

    def _arrange(self, arrangement: Arrangement, npartitions: int) -> None:
        self.arrangement, self.npartitions = arrangement, npartitions
        nodes = [node for side in self.sides for node in side.nodes]
        self.token = digest_of(
            nodes, (str(self.type), str(self._key_type), arrangement, npartitions)
        )
        self.aggregates = _aggregates.setdefault(self.token, _Aggregates())

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.aggregates = _aggregates.setdefault(self.token, state["aggregates"])
        self.aggregates.update(state["aggregates"])

    def limited(self, count: int) -> ExchangedSource:
        """Return the first rows of a sort, in one partition."""
        assert isinstance(self.arrangement, Sorted)
        other = copy.copy(self)
        other._arrange(dataclasses.replace(self.arrangement, limit=count), 1)
        return other

    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        return functools.partial(_read, keys)

    def repeatable(self, keys: Sequence[BufferKey]) -> Source:
        # Stages that ask for the same buffers get the same dask keys, so the rows move only once.
        shared = copy.copy(self)
        shared._always_computed = keys
        return shared

    def upstream(self, keys: Sequence[BufferKey]) -> Sequence[Node]:
        return [node for side in self._needed(keys)[1] for node in side.nodes]

    def original(self, key: BufferKey) -> Node | None:
        rows = (ROWS,) if isinstance(self.arrangement, Sorted) else (ROWS, Items())
        for path, side in ((rows, self.sides[-1]), ((REQUESTS,), self.sides[0])):
            if key.path[: len(path)] == path:
                return side.buffer(BufferKey((ROWS, *key.path[len(path) :]), key.role))
        return None

    def rewritten(self, rewrite: Callable[[Sequence[Node]], Sequence[Node]]) -> Source:
        def changed(output: PartitionedOutput) -> PartitionedOutput:
            return PartitionedOutput(output.keys, rewrite(output.nodes))

        new = copy.copy(self)
        new.sides = list(map(changed, self.sides))
        new._abridged = changed(self._abridged)
        new.aggregates = _Aggregates({k: (x, changed(y)) for k, (x, y) in self.aggregates.items()})
        return new

    def describe(self) -> str:
        verb = {Sorted: "sorted", Grouped: "grouped", Matched: "matched"}[type(self.arrangement)]
        limit = getattr(self.arrangement, "limit", None)
        rows = "rows" if limit is None else f"the first {limit:,} rows"
        return f"{rows} {verb} by key, from {sum(x.npartitions for x in self.sides):,} partitions"

    def _needed(self, keys: Sequence[BufferKey]) -> tuple[Arranger, list[PartitionedOutput]]:
        """Return how to make some buffers, and what to compute of each side for that."""
        wanted = dict.fromkeys(keys)
        is_flat = isinstance(self.arrangement, Sorted)
        rows = within((ROWS,) if is_flat else (ROWS, Items()), wanted)
        outputs = []
        for side in self.sides:
            own = rows if side is self.sides[-1] else within((REQUESTS,), wanted)
            outputs.append(
                side.only([*(x for x in side.keys if x.path[0] == KEYS), *under((ROWS,), own)])
            )
        names = [x for x in dict.fromkeys(key.path[0] for key in keys) if x in self.aggregates]
        buffers = outputs[-1].buffers
        keys_by_node = {node: key for key, node in buffers.items() if key.path[0] == KEYS}
        copies: dict[BufferKey, BufferKey] = {}
        for name in map(str, names):
            aggregate, items = self.aggregates[name]
            items = items if aggregate.pieces else items.only([*within((name,), wanted)])
            own = under((name,), items.buffers)
            if aggregate.pieces is None:
                copies |= _copies(own, keys_by_node)
            buffers |= {key: node for key, node in own.items() if key not in copies}
        moves_rows = bool(rows) or not isinstance(self.arrangement, Grouped)
        buffers |= {} if moves_rows else self._abridged.buffers
        outputs[-1] = PartitionedOutput(buffers, [outputs[-1].nodes[0], *buffers.values()])
        aggregates = {name: self.aggregates[name][0] for name in map(str, names)}
        return Arranger(self.arrangement, self._key_type, aggregates, moves_rows, copies), outputs

    def feed(self, keys: Sequence[BufferKey], settings: Settings) -> Feed:
        # dask's arrays are slow to import, and most programs exchange nothing.
        from serrate.execution.exchange.shuffle import Graph, shuffled

        arranger, outputs = self._needed(self._always_computed or keys)
        name = digest_of([], (self.token, [layer_name(x, settings) for x in outputs]))
        router = Router(arranger, self.npartitions)
        graph: Graph = {}
        old: list[TaskRef] = []
        for output in outputs:
            chunks, own = partition_graph(output, settings)
            graph.update(own)
            old += map(TaskRef, chunks)

        def add(step: str, k: int, *call: Any) -> TaskRef:
            key = (f"serrate-{step}-{name}", k)
            graph[key] = Task(key, *call)
            return TaskRef(key)

        borders = None
        if self.npartitions > 1 and not getattr(self.arrangement, "is_routed", False):
            samples = [add("sample", k, router.sample, k, x) for k, x in enumerate(old)]
            borders = add("borders", 0, router.borders, *samples)
        if arranger.reduces_first:
            old = [add("reduce", k, arranger.before_moving, x) for k, x in enumerate(old)]
        arguments = [(k, chunk, borders) for k, chunk in enumerate(old)]
        arrange = functools.partial(arranger.after_moving, [x.npartitions for x in outputs])
        tasks, moving = shuffled(
            name, router.cut, arguments, arrange, self.npartitions, settings.on_cluster
        )
        return Feed.of_tasks(tasks, graph | moving)


def _copies(
    items: Mapping[BufferKey, Node], keys: Mapping[Node, BufferKey]
) -> dict[BufferKey, BufferKey]:
    """Return the keys' buffers that some others equal. Lists count only with all their content."""

    def column(key: BufferKey) -> Path:
        return tuple(itertools.takewhile(lambda part: not isinstance(part, Items), key.path))

    differing = {column(key) for key, node in items.items() if node not in keys}
    return {key: keys[node] for key, node in items.items() if column(key) not in differing}


def _read(keys: Sequence[BufferKey], chunk: Chunk, bulk: Bulk) -> Iterator[Chunk]:
    return read_chunk(Chunk(chunk.rows, {key: chunk.buffers[key] for key in keys}))
