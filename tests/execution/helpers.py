"""Lazy values made straight from nodes, and a source that says what it was asked to read."""

import uuid

import numpy as np

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.tracer import TYPETRACER as XP
from serrate.execution.collection import Collection, Request
from serrate.execution.source import Chunk
from serrate.execution.sources.memory import MemorySource
from serrate.execution.worker.tiles import Cutter, Nesting
from serrate.ir.failure import Failure
from serrate.layouts.layout import Leaf, List, Record

NEGATIVE = Failure(ValueError, "{} is negative", "Take its absolute value.")


class Lazy(Collection):
    """Computes to the value of one node, or to a list of the values of several."""

    def __init__(self, *nodes):
        self.nodes = nodes

    def _request(self):
        return Request(self.nodes, only if len(self.nodes) == 1 else list) if self.nodes else None


def only(values):
    return values[0]


class ChunkedSource(MemorySource):
    """Streams each partition, as a file, in chunks. With a log, it notes each read there."""

    def __init__(self, layout, edges, chunk_rows=2**62, log=None):
        super().__init__(layout, edges)
        self.chunk_rows, self.log = chunk_rows, log

    def partitions(self, keys):
        return list(enumerate(super().partitions(keys)))

    def reader(self, keys):
        chunk_rows, log = self.chunk_rows, self.log

        def read(partition, bulk):
            number, whole = partition
            if log is not None:
                (log / uuid.uuid4().hex).touch()
            cutter = Cutter(Nesting(keys), whole)
            for start in range(0, whole.rows, chunk_rows):
                stop = min(start + chunk_rows, whole.rows)
                buffers = cutter.buffers(start, stop)
                kept = {k: v for k, v in buffers.items() if k.role != "valid" or not v.all()}
                yield Chunk(stop - start, kept, f"part-{number}", start)

        return read


def leaf(values):
    return Leaf(NUMPY, np.asarray(values))


def lists(counts, content):
    return List.from_counts(np.asarray(counts, np.int64), content)


def record(**fields):
    return Record(NUMPY, fields, next(iter(fields.values())).length)


def column(values, edges, **options):
    """Return the input node of some numbers."""
    return ChunkedSource(leaf(values), edges, **options).trace().data


def total(values):
    return XP.item(XP.accumulate(XP.zeros(values.length), values, 1), 0)


def row_numbers(length):
    return XP.add(XP.arange(length), XP.before(length))


def not_negative(values):
    return XP.check(values, XP.greater_equal(values, 0), NEGATIVE, values)
