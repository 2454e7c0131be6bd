"""Giving rows away a piece at a time: in batches, or to any library that reads Arrow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import pyarrow as pa

from serrate.algorithms.merge import conform, join
from serrate.algorithms.structure.fields import get_field
from serrate.array.partitioned import Partitioned
from serrate.backends.cpu.nplike import NUMPY
from serrate.execution.collection import assemble_chunks
from serrate.execution.dask.in_order import chunks_in_order
from serrate.execution.dask.partitioned_output import PartitionedOutput
from serrate.execution.settings import Settings, at_least
from serrate.interop.arrow.exporting import layout_to_arrow, nat_as_none
from serrate.interop.arrow.tables import layout_to_table
from serrate.layouts.buffers import blank
from serrate.layouts.layout import Layout, Record, unmask
from serrate.layouts.move import to_host


class Streaming(Partitioned):
    """A mixin with `iter_batches` and Arrow's PyCapsule interface."""

    __slots__ = ()

    def iter_batches(
        self, n: int, backend: str | None = None, **dask_options: Any
    ) -> Iterator[Self]:
        """Return an iterator over eager arrays of ``n`` rows. The last may have fewer.

        A lazy array's partitions are computed one at a time, each once, as the loop reaches them.
        The other arguments are those of `compute`.

        >>> x = sr.Array([1, 2, 3, 4, 5]).repartition(npartitions=2)
        >>> [batch.to_list() for batch in x.iter_batches(3)]
        [[1, 2, 3], [4, 5]]
        """
        size = at_least(1, "n", n)
        partitions = self._each_partition("take batches of", backend, dask_options)
        return map(self._with_rows, _batches(partitions, size))

    def _each_partition(
        self, action: str, backend: str | None, dask_options: Mapping[str, Any]
    ) -> Iterator[Layout]:
        """Return an iterator over the eager partitions that have rows."""
        layout, request = self._all_rows(action), self._request()
        if request is None:
            return iter([layout] if layout.length else [])
        output, settings = PartitionedOutput.of(layout), Settings.capture(backend)
        chunks = chunks_in_order(output, settings, dask_options)
        return (assemble_chunks(request.assemble, [x])._layout for x in chunks if x.rows)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Export the rows as a table. A lazy partition is computed when the reader reaches it."""
        type, partitions = self._layout.type, self._each_partition("export", None, {})
        # Lists may turn out to be regular once they are computed, but a stream has one schema.
        tables = (_as_table(conform(to_host(rows), type)) for rows in partitions)
        batches = (batch for table in tables for batch in table.to_batches())
        schema = _as_table(blank(NUMPY, type, 0)).schema
        reader = pa.RecordBatchReader.from_batches(schema, batches)
        return reader.__arrow_c_stream__(requested_schema)

    @property
    def __arrow_c_array__(self) -> Callable[..., object]:
        """Export the rows as one array. A lazy array lacks this, so readers take its stream."""
        if self._is_lazy:
            raise AttributeError("__arrow_c_array__")

        def export(requested_schema: object = None) -> object:
            rows = layout_to_arrow(nat_as_none(to_host(self._all_rows("export")), always=True))
            return rows.__arrow_c_array__(requested_schema)

        return export


def _as_table(rows: Layout) -> pa.Table:
    """Return a column for each field, or else one named "values". A missing row is all nulls."""
    rows = nat_as_none(rows, always=True)
    if not (isinstance(unmask(rows)[1], Record) and rows.type.fields):
        return layout_to_table(Record(NUMPY, {"values": rows}, rows.length))
    columns = {name: get_field(rows, name) for name in rows.type.fields}
    return layout_to_table(Record(NUMPY, columns, rows.length, unmask(rows)[1].parameters))


def _batches(partitions: Iterable[Layout], size: int) -> Iterator[Layout]:
    pieces: list[Layout] = []
    lacking = size
    for rows in partitions:
        start, count = 0, int(rows.length)
        while start < count:
            taken = min(lacking, count - start)
            pieces.append(rows.slice(start, taken))
            start, lacking = start + taken, lacking - taken
            if not lacking:
                yield _joined(pieces)
                pieces, lacking = [], size
    if pieces:
        yield _joined(pieces)


def _joined(pieces: list[Layout]) -> Layout:
    return join(pieces) if len(pieces) > 1 else pieces[0]
