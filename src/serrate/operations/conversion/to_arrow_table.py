"""Give an array to Arrow, as a table."""

from __future__ import annotations

import pyarrow as pa

from serrate.array.operands import ArrayLike
from serrate.interop.arrow.tables import layout_to_table
from serrate.layouts.move import to_host
from serrate.operations.conversion._shared import eager_layout
from serrate.operations.registration import operation


@operation
def to_arrow_table(array: ArrayLike, *, extensionarray: bool = False) -> pa.Table:
    """Return an eager array as a pyarrow table, with a column for each field.

    Rows that are not records, or that may be missing, make one column with no name. Columns have
    plain Arrow types, whatever ``extensionarray`` says. The table's metadata lets `from_arrow`
    restore record names and tuples.

    >>> sr.to_arrow_table(sr.Array({"x": [1, 2], "y": [[3], []]})).to_pydict()
    {'x': [1, 2], 'y': [[3], []]}
    """
    return layout_to_table(to_host(eager_layout(array, "to_arrow_table")))
