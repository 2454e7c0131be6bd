"""Serrate's types and eager NumPy layouts as Arrow's types and arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from serrate.algorithms.broadcast.descend import map_values
from serrate.backends.cpu.nplike import NUMPY
from serrate.interop.arrow.arrays import DAYS, Mask
from serrate.ir.functions import BOOL, DType
from serrate.layouts.layout import Layout, Leaf, List, Lists, Option, Record, Union, both
from serrate.layouts.time_zones import zone_of
from serrate.layouts.types import (
    LeafType,
    ListType,
    OptionType,
    RecordType,
    RegularType,
    Type,
    UnionType,
    is_string,
)


def type_to_arrow(type: Type, name: str = "") -> pa.Field:
    """Return the Arrow field that holds items of a type. Of parameters, text and zones stay."""
    match type:
        case OptionType(content=UnionType() as union):
            return type_to_arrow(UnionType(tuple(map(OptionType, union.contents))), name)
        case OptionType():
            return type_to_arrow(type.content, name).with_nullable(True)
        case ListType() | RegularType() if type.parameters.get("__array__") == "string":
            arrow = pa.large_string()
        case ListType() | RegularType() if is_string(type.parameters):
            arrow = pa.binary(type.size) if isinstance(type, RegularType) else pa.large_binary()
        case ListType():
            arrow = pa.large_list(type_to_arrow(type.content, "item"))
        case RegularType():
            arrow = pa.list_(type_to_arrow(type.content, "item"), type.size)
        case RecordType():
            arrow = pa.struct([type_to_arrow(each, key) for key, each in type.contents.items()])
        case UnionType():
            fields = [type_to_arrow(each, str(k)) for k, each in enumerate(type.contents)]
            return pa.field(name, pa.sparse_union(fields), any(each.nullable for each in fields))
        case LeafType():
            try:
                arrow = pa.from_numpy_dtype(_storable(type.dtype))
            except pa.ArrowNotImplementedError:
                raise TypeError(
                    f"Arrow has no type for {type.dtype}\nConvert it to real numbers first."
                ) from None
            if pa.types.is_timestamp(arrow):
                arrow = pa.timestamp(arrow.unit, zone_of(type.parameters))
        case _:
            return pa.field(name, pa.null())
    return pa.field(name, arrow, nullable=False)


def _storable(dtype: DType) -> DType:
    """Return a dtype, or for times the nearest finer one that Arrow has."""
    if dtype.kind not in "Mm":
        return dtype
    unit = np.datetime_data(dtype)[0]
    if dtype.kind == "M" and unit in ("Y", "M", "W", "D"):
        return DAYS
    return np.dtype(f"{dtype.kind}8[{'s' if unit in ('W', 'D', 'h', 'm') else unit}]")


def layout_to_arrow(layout: Layout) -> pa.Array:
    """Return a NumPy layout as an Arrow array, sharing its memory where possible."""
    return _to_arrow(layout, type_to_arrow(layout.type).type, None)


def nat_as_none(layout: Layout, *, always: bool) -> Layout:
    """Return NumPy times as options, with NaT missing: ``always``, or only if they have one.

    Arrow has no NaT, so a reader would take one for a real time.
    """

    def of_values(values: Layout) -> Layout:
        if not (isinstance(values, Leaf) and values.dtype.kind in "mM"):
            return values
        is_time = ~np.isnat(values.data)
        return Option(is_time, values) if always or not is_time.all() else values

    return map_values(layout, of_values)


def _to_arrow(layout: Layout, arrow: pa.DataType, valid: Mask, above: Mask = None) -> pa.Array:
    """Convert items with their own mask. ``above`` is false where an outer item is missing."""
    length, shown = int(layout.length), both(NUMPY, valid, above)
    buffers = [None if valid is None or valid.all() else _packed(valid)]
    children = None
    match layout:
        case Option():
            return _to_arrow(layout.content, arrow, layout.valid, above)
        case Leaf(unknown=True):
            return pa.nulls(length)
        case Leaf() if layout.dtype == BOOL:
            buffers.append(_packed(layout.data))
        case Leaf():
            data = layout.data.astype(_storable(layout.dtype), copy=False)
            buffers.append(_shared(data.astype(np.int32) if data.dtype == DAYS else data))
        case Lists():
            if layout.size is None and shown is not None and layout.counts[~shown].any():
                # Parquet cannot write a missing list that has items.
                layout = List(layout.segments.only(shown), layout.content, layout.parameters)
            lists = layout.packed()
            if not hasattr(arrow, "list_size") and not pa.types.is_fixed_size_binary(arrow):
                buffers.append(_shared(lists.segments.offsets))
            if lists.is_string and isinstance(lists.content, Leaf):
                buffers.append(_shared(lists.content.data))
            else:
                inner = None if lists.size is None or shown is None else shown.repeat(lists.size)
                children = [_to_arrow(lists.content, arrow.value_type, None, inner)]
        case Record():
            children = [
                _to_arrow(layout.field(each.name), each.type, None, shown) for each in arrow
            ]
        case Union():
            # Arrow's unions have no mask of their own.
            buffers = [None, _shared(layout.tags)]
            variants = zip(layout.contents, arrow, strict=True)
            children = [_to_arrow(content, each.type, valid) for content, each in variants]
    return pa.Array.from_buffers(arrow, length, buffers, children=children)


def _shared(buffer: NDArray[Any]) -> pa.Buffer:
    return pa.py_buffer(np.ascontiguousarray(buffer).view(np.uint8))


def _packed(mask: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))
