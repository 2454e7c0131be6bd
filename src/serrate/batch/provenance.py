"""`provenance`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.backends.deferred import Supplied
from serrate.backends.nplike import NumpyLike
from serrate.backends.tracer import TypeTracer, as_node
from serrate.batch.per_partition.events import Columns
from serrate.batch.trace import AnyDataset
from serrate.io.reading.provenance import ENTRY, NAME_LENGTHS, NAMES
from serrate.io.reading.source import FileSource
from serrate.ir import build
from serrate.ir.functions import INDEX, DType
from serrate.ir.node import Node
from serrate.layouts.buffers import BufferKey, Items
from serrate.layouts.layout import Layout, Leaf, List, Option, Record
from serrate.layouts.segments import Segments
from serrate.layouts.types import CHAR, STRING


def provenance(events: ArrayLike) -> Array:
    """Return, lazily, the ``file`` that each row was read from and its ``entry`` in that file.

    Args:
        events: Rows from a reader or from `serrate.run`, or one of their columns. Rows may have
            been selected by a mask, and fields added or removed.

    >>> import tempfile, pyarrow as pa, pyarrow.parquet as pq
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pq.write_table(pa.table({"x": [5, 1, 7]}), f"{folder}/a.parquet")
    ...     events = sr.from_parquet(folder)
    ...     sr.provenance(events[events.x > 2]).entry.compute().to_list()
    [0, 2]
    """
    layout = to_layout(events)
    for buffer in _buffers_of_rows(layout) if isinstance(layout.xp, TypeTracer) else ():
        selections = []
        while buffer.op in ("take", "slice", "check"):
            selections.append(buffer)
            buffer = buffer.args[0]
        if _is_stored_for_each_row(buffer):
            places = _places(layout.xp, buffer)
            for node in reversed(selections):
                if node.op == "take":
                    places = places.take(node.args[1])
                elif node.op == "slice":
                    places = places.slice(node.args[1], node.length)
            places = places.fitted(layout.length)
            return Array(Option(layout.valid, places) if isinstance(layout, Option) else places)
    raise TypeError(
        "cannot tell which entries of which files these rows are\n"
        "Call sr.provenance on the lazy events, and then treat its result as you do them."
    )


def _buffers_of_rows(layout: Layout) -> Iterator[Node]:
    """Yield the buffers that have an item for each row."""
    if isinstance(layout, Leaf):
        yield layout.data
    elif isinstance(layout, List):
        yield layout.counts
    elif isinstance(layout, Option):
        yield from _buffers_of_rows(layout.content)
    elif isinstance(layout, Record):
        for name in layout.fields:
            yield from _buffers_of_rows(layout.field(name))


def _is_stored_for_each_row(node: Node) -> bool:
    if node.op != "input":
        return False
    source, key = node.params
    if isinstance(key, Supplied):
        source, key = key.supplier, key.key
    if not isinstance(source, FileSource | AnyDataset | Columns):
        return False
    return isinstance(key, BufferKey) and not any(
        isinstance(component, Items) for component in key.path
    )


def _places(xp: NumpyLike, stored: Node) -> Layout:
    """Return the file and the entry of each item of a buffer that has one for each row."""
    (source, origin), rows = stored.params, as_node(stored.length)

    def read(key: BufferKey, dtype: DType, length: Node) -> Node:
        if isinstance(origin, Supplied) and isinstance(origin.supplier, Columns):
            return origin.supplier.buffer(key, dtype, length)
        return build.node("input", (), (source, key), dtype, length)

    segments = Segments(xp, read(NAME_LENGTHS, INDEX, rows))
    characters = Leaf(xp, read(NAMES, np.dtype(np.uint8), as_node(segments.total)), CHAR)
    fields = {
        "file": List(segments, characters, STRING),
        "entry": Leaf(xp, read(ENTRY, INDEX, rows)),
    }
    return Record(xp, fields, rows)
