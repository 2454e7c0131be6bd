"""Take data from Arrow."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from serrate.array.array import Array
from serrate.interop.arrow.arrays import layout_from_arrow
from serrate.interop.arrow.tables import layout_from_table


def from_arrow(array: Any) -> Array:
    """Return Arrow data as an eager array, sharing its memory where possible.

    Types are those that `from_parquet` gives: a nullable field is an option. The rows of a plain
    Arrow array are options only if some are null.

    Args:
        array: A pyarrow array, chunked array, table or record batch, or any object that exports
            Arrow data, such as a Polars data frame.

    >>> import pyarrow as pa
    >>> sr.from_arrow(pa.array([[1, 2], None, []]))
    <Array [[1, 2], None, []] type='3 * option[var * ?int64]'>
    """
    if isinstance(array, pa.RecordBatch | pa.Table):
        return Array(layout_from_table(pa.table(array)))
    if not isinstance(array, pa.Array | pa.ChunkedArray):
        exports = any(hasattr(array, f"__arrow_c_{kind}__") for kind in ("array", "stream"))
        # One of our own lazy arrays would be computed whole.
        if not exports or isinstance(array, Array):
            raise TypeError(
                f"from_arrow needs Arrow data, but got {type(array).__name__}\n"
                "Pass a pyarrow array or table, or use sr.Array."
            )
        is_stream = hasattr(array, "__arrow_c_stream__")
        array = pa.chunked_array(array) if is_stream else pa.array(array)
    return Array(layout_from_arrow(array))
