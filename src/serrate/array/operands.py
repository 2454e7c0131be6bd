"""Whatever a user passes as an array, as a layout."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import pyarrow as pa

from serrate.algorithms.broadcast.broadcast import is_list
from serrate.algorithms.rows.align import align_rows
from serrate.algorithms.rows.gather import as_one_list
from serrate.backends.lookup import Finder, backend_of, register_lookup
from serrate.backends.registry import backend_named
from serrate.interop.arrow.arrays import layout_from_arrow
from serrate.interop.arrow.tables import layout_from_table
from serrate.interop.awkward import layout_from_awkward
from serrate.interop.backend_arrays import from_arraylib
from serrate.interop.python.from_python import from_python
from serrate.ir.failure import Failure
from serrate.ir.source_line import Lines
from serrate.layouts.layout import Layout, List, Lists, Option, Record
from serrate.layouts.move import on_one_nplike
from serrate.layouts.segments import Segments

ArrayLike: TypeAlias = Any
"""A Serrate, Awkward, NumPy, CuPy or JAX array, or nested Python lists."""

_IS_NONE = Failure(
    TypeError,
    "this row is None, and so is not an array",
    "Replace missing lists first, with sr.fill_none(array, [], axis=0).",
)
_COLUMNS_DIFFER = Failure(
    ValueError,
    "cannot make records of a column of {} rows and one of {}",
    "Give every column the same length.",
)


class HoldsLayout:
    """An array; or with ``_is_item`` a single value, held as a layout of length one."""

    __slots__ = ("_attrs", "_is_item", "_layout", "_lines")

    _layout: Layout
    _is_item: bool
    _attrs: dict[str, Any] | None
    _lines: Lines


@register_lookup
def _arrays(cls: type) -> Finder | None:
    if not issubclass(cls, HoldsLayout):
        return None
    return lambda array: backend_named(array._layout.xp.name)


def is_awkward_array(value: object) -> bool:
    """Return whether a value is an ``ak.Array``, without importing Awkward."""
    return isinstance(value, getattr(sys.modules.get("awkward"), "Array", ()))


def is_data_frame(value: object) -> bool:
    """Return whether a value is a table, over which iteration gives columns or their names."""
    is_foreign = hasattr(type(value), "__arrow_c_stream__") and not isinstance(value, HoldsLayout)
    return is_foreign and hasattr(value, "columns")


def _from_data_frame(frame: Any) -> Layout:
    table = pa.table(frame)
    # After a selection, pandas stores the old row numbers in a column that the user never made.
    unnamed = [name for name in table.column_names if name.startswith("__index_level_")]
    return layout_from_table(table.drop_columns(unnamed))


def as_operand(value: Any) -> tuple[Layout, bool]:
    """Return a value's layout, and whether it is a single item, which a layout of one row holds."""
    if isinstance(value, HoldsLayout):
        layout = value._layout
        if value._is_item and isinstance(layout, Option) and isinstance(layout.content, Lists):
            return _items_if_present(layout, layout.content)
        return layout, value._is_item
    if isinstance(value, Layout):
        return value, False
    if (backend := backend_of(value)) is not None:
        return from_arraylib(value, backend), not value.shape
    awkward = sys.modules.get("awkward")
    if awkward is not None and isinstance(value, awkward.Array | awkward.contents.Content):
        return layout_from_awkward(value), False
    if awkward is not None and isinstance(value, awkward.Record):
        return layout_from_awkward(value.layout.array).slice(value.layout.at, 1), True
    if is_data_frame(value):
        return _from_data_frame(value), False
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return layout_from_arrow(value), False
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return from_python(list(value)), False
    return from_python([value]), True


def _items_if_present(row: Option, lists: Lists) -> tuple[Layout, bool]:
    """Return a lazy row, a list or None, as an array. Computing it raises if the row is None."""
    if not is_list(lists):
        return row, True
    xp = row.xp
    segments = Segments(xp, xp.check(lists.counts, row.valid, _IS_NONE), lists.segments.starts)
    return List(segments, lists.content).packed().content, False


def to_layout(array: ArrayLike) -> Layout:
    """Return the layout of an array. A dict of columns is an array of records."""
    if isinstance(array, Mapping):
        return _from_columns(array)
    layout, is_item = as_operand(array)
    if is_item:
        raise TypeError(
            f"expected an array, but got a single value of type {layout.type}\n"
            "Pass an array or a list."
        )
    return layout


def as_one_item(value: Any) -> Layout:
    """Return a layout whose only row is a value. An array becomes a list."""
    layout, is_item = as_operand(value)
    return layout if is_item else as_one_list(layout)


def to_layouts(arrays: Iterable[ArrayLike]) -> list[Layout]:
    """Return the layouts of arrays that are used together, on one nplike."""
    return on_one_nplike([to_layout(array) for array in arrays])


def to_operands(values: Sequence[Any]) -> tuple[list[Layout], bool]:
    """Return layouts to broadcast, on one nplike, and whether all are single items."""
    operands = [as_operand(value) for value in values]
    layouts = on_one_nplike([layout for layout, _ in operands])
    return layouts, all(is_item for _, is_item in operands)


def _from_columns(columns: Mapping[str, ArrayLike]) -> Layout:
    if not columns:
        return from_python([{}]).slice(0, 0)
    fields = align_rows(to_layouts(columns.values()), _COLUMNS_DIFFER, stretch=False)
    return Record(fields[0].xp, dict(zip(columns, fields, strict=True)), fields[0].length)
