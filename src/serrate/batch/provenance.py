"""`provenance`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.backends.tracer import TYPETRACER, as_node
from serrate.batch.trace import AnyDataset
from serrate.execution.source import ROWS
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
    for buffer in _buffers_of_rows(layout) if layout.xp is TYPETRACER else ():
        selections = []
        while buffer.op in ("take", "slice", "check"):
            selections.append(buffer)
            buffer = buffer.args[0]
        if _is_stored_for_each_row(buffer):
            places = _places(buffer.params[0])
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
    if node.op != "input" or not isinstance(node.params[0], FileSource | AnyDataset):
        return False
    key = node.params[1]
    return isinstance(key, BufferKey) and not any(
        isinstance(component, Items) for component in key.path
    )


def _places(source: FileSource | AnyDataset) -> Layout:
    xp, rows = TYPETRACER, build.node("input", (), (source, ROWS))

    def read(key: BufferKey, dtype: DType, length: Node) -> Node:
        return build.node("input", (), (source, key), dtype, length)

    segments = Segments(xp, read(NAME_LENGTHS, INDEX, rows))
    characters = Leaf(xp, read(NAMES, np.dtype(np.uint8), as_node(segments.total)), CHAR)
    fields = {
        "file": List(segments, characters, STRING),
        "entry": Leaf(xp, read(ENTRY, INDEX, rows)),
    }
    return Record(xp, fields, rows)
