"""Arrow's types and arrays as Serrate's types and eager NumPy layouts.

Types come out as Awkward's would. Beyond those, a map is a list of ``{key, value}`` records, a
dictionary is decoded, and a decimal is an int64 if it has no fraction, or else a float64.
"""

from __future__ import annotations

import json
from collections.abc import Container, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from serrate.algorithms.times.units import NAT
from serrate.backends.cpu.nplike import NUMPY
from serrate.ir.functions import BOOL, FLOAT, INDEX, DType
from serrate.layouts.buffers import TAG, BufferKey, Items, Path, Variant, from_buffers
from serrate.layouts.layout import Layout, both
from serrate.layouts.time_zones import with_zone
from serrate.layouts.types import (
    BYTE,
    BYTES,
    CHAR,
    STRING,
    LeafType,
    ListType,
    OptionType,
    RecordType,
    RegularType,
    Type,
    UnionType,
    UnknownType,
    require_depth,
)

Notes: TypeAlias = Mapping[str, Any]
"""What Awkward records about a field that Arrow cannot say: parameters, tuples, true options."""
Mask: TypeAlias = NDArray[np.bool_] | None

_BYTE: DType = np.dtype(np.uint8)
DAYS: DType = np.dtype("M8[D]")
_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_BINARY = (pa.binary(), pa.large_binary(), pa.binary_view())
_NUMBERS: dict[pa.DataType, DType] = {
    pa.from_numpy_dtype(np.dtype(code)): np.dtype(code)
    for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
}
_LISTS = (pa.ListType, pa.LargeListType, pa.ListViewType, pa.LargeListViewType, pa.MapType)


class DecimalTooLargeError(ValueError):
    """A whole decimal does not fit in an int64."""


def type_from_arrow(field: pa.Field, notes: Notes | None = None, depth: int = 0) -> Type:
    """Return the type of a field's items: an option if it is nullable.

    Raises:
        TypeError: If no layout can hold them.
    """
    require_depth(depth)
    notes = notes or _extension_notes(field)
    arrow = plain_type(field.type)
    content = _content_type(arrow, notes, depth)
    only_for_parquet = notes.get("option_type") == "False" or notes.get("is_nonnullable_nulltype")
    only_for_parquet = only_for_parquet or (field.metadata or {}).get(b"option_type") == b"False"
    # The nulls of an Arrow union lie in its variants.
    nullable = any(each.nullable for each in arrow) if pa.types.is_union(arrow) else field.nullable
    if nullable and not only_for_parquet:
        return OptionType(content, notes.get("mask_parameters") or {})
    return content


def plain_type(arrow: pa.DataType) -> pa.DataType:
    """Return an Arrow type without its extension or its encoding."""
    while True:
        if isinstance(arrow, pa.BaseExtensionType):
            arrow = arrow.storage_type
        elif isinstance(arrow, pa.DictionaryType | pa.RunEndEncodedType):
            arrow = arrow.value_type
        else:
            return arrow


def _extension_notes(field: pa.Field) -> Notes:
    if getattr(field.type, "extension_name", None) == "awkward":
        return dict(json.loads(field.type.__arrow_ext_serialize__()))
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"awkward":
        return dict(json.loads(metadata[b"ARROW:extension:metadata"]))
    return {}


def _content_type(arrow: pa.DataType, notes: Notes, depth: int) -> Type:
    parameters = dict(notes.get("node_parameters") or {})
    if parameters.get("__array__") == "categorical":
        del parameters["__array__"]
    if arrow.num_fields == 0 and arrow in _NUMBERS:
        return LeafType(_NUMBERS[arrow], parameters)
    inner_notes = notes.get("subfield_metadata") or [None] * arrow.num_fields
    inner = [type_from_arrow(arrow.field(k), each, depth + 1) for k, each in enumerate(inner_notes)]
    if arrow in _TEXT:
        return ListType(LeafType(_BYTE, CHAR), {**parameters, **STRING})
    if arrow in _BINARY:
        return ListType(LeafType(_BYTE, BYTE), {**parameters, **BYTES})
    if pa.types.is_fixed_size_binary(arrow):
        return RegularType(LeafType(_BYTE, BYTE), arrow.byte_width, {**parameters, **BYTES})
    if isinstance(arrow, pa.FixedSizeListType):
        return RegularType(inner[0], arrow.list_size, parameters)
    if isinstance(arrow, _LISTS):
        return ListType(inner[0], parameters)
    if isinstance(arrow, pa.StructType):
        if len(set(arrow.names)) < len(inner):
            raise TypeError(f"two fields of {arrow} have the same name\nRename one of them.")
        contents = dict(zip(arrow.names, inner, strict=True))
        return RecordType(contents, bool(notes.get("record_is_tuple")), parameters)
    if isinstance(arrow, pa.UnionType):
        return _union_type(arrow, inner)
    if pa.types.is_null(arrow):
        return UnknownType()
    dtype = dtype_from_arrow(arrow)
    return LeafType(dtype, with_zone(parameters, dtype, getattr(arrow, "tz", None)))


def _union_type(arrow: pa.UnionType, inner: list[Type]) -> Type:
    variants = tuple(each.content if isinstance(each, OptionType) else each for each in inner)
    if not variants or any(isinstance(each, UnionType) for each in variants):
        raise TypeError(f"Arrow's {arrow} cannot be held\nFlatten it into one union.")
    return UnionType(variants)


def dtype_from_arrow(arrow: pa.DataType) -> DType:
    """Return the dtype that holds the values of one of Arrow's flat types."""
    if arrow in _NUMBERS:
        return _NUMBERS[arrow]
    if pa.types.is_decimal(arrow):
        return FLOAT if arrow.scale > 0 else INDEX
    if pa.types.is_date(arrow):
        return DAYS if pa.types.is_date32(arrow) else np.dtype("M8[ms]")
    if pa.types.is_timestamp(arrow) or pa.types.is_time(arrow):
        return np.dtype(f"M8[{arrow.unit}]")
    if pa.types.is_duration(arrow):
        return np.dtype(f"m8[{arrow.unit}]")
    raise TypeError(f"Arrow's {arrow} cannot be held\nCast it to numbers, strings or structs.")


def layout_from_arrow(array: pa.Array | pa.ChunkedArray, type: Type | None = None) -> Layout:
    """Return an Arrow array as a layout, sharing its memory where possible.

    Without a ``type``, the items are options only if some are null.
    """
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    array.validate()
    if type is None:
        field = pa.field("", array.type)
        is_option = _extension_notes(field).get("mask_type") or pa.types.is_null(array.type)
        has_nulls = _validity(_plain(array)) is not None
        type = type_from_arrow(field.with_nullable(bool(is_option) or has_nulls))
    buffers = dict(buffers_from_arrow(array, type))

    def fetch(key: BufferKey, dtype: DType, length: int) -> NDArray[Any]:
        buffer = np.ones(length, BOOL) if key not in buffers else buffers[key]
        if len(buffer) != length or (key.role == "counts" and buffer.min(initial=0) < 0):
            raise ValueError(
                "the offsets of an Arrow array decrease, or run past its values\n"
                "Find the fault with the array's validate(full=True)."
            )
        return buffer

    return from_buffers(NUMPY, type, len(array), fetch)


def buffers_from_arrow(
    array: pa.Array,
    type: Type,
    keys: Container[BufferKey] | None = None,
    path: Path = (),
    above: Mask = None,
) -> Iterator[tuple[BufferKey, NDArray[Any]]]:
    """Yield an array's buffers, or those with some keys, but no mask that hides nothing.

    Structs may lack fields that the type has. ``above`` is false where an outer item is missing.
    """

    def wanted(role: str) -> bool:
        return keys is None or BufferKey(path, role) in keys

    array = _plain(array)
    if isinstance(type, OptionType):
        valid, type = _validity(array), type.content
        if valid is not None and wanted("valid"):
            # Parquet repeats a struct's nulls in its fields.
            own = valid if above is None else valid | ~above
            if not own.all():
                yield BufferKey(path, "valid"), own
        above = both(NUMPY, above, valid)
    match type:
        case LeafType() if wanted("data"):
            yield BufferKey(path, "data"), _data(array, type.dtype)
        case ListType():
            offsets, content = _lists(array)
            if wanted("counts"):
                yield BufferKey(path, "counts"), np.subtract(offsets[1:], offsets[:-1], dtype=INDEX)
            yield from buffers_from_arrow(content, type.content, keys, (*path, Items()))
        case RegularType():
            content = _values(array).slice(array.offset * type.size, len(array) * type.size)
            above = None if above is None else above.repeat(type.size)
            inner = (*path, Items(type.size))
            yield from buffers_from_arrow(content, type.content, keys, inner, above)
        case RecordType():
            for k, name in enumerate(array.type.names):
                if name in type.contents:
                    field = type.contents[name]
                    yield from buffers_from_arrow(array.field(k), field, keys, (*path, name), above)
        case UnionType():
            tags, variants = _variants(array)
            if wanted("tags"):
                yield BufferKey(path, "tags"), tags
            for tag, (variant, each) in enumerate(zip(variants, type.contents, strict=True)):
                yield from buffers_from_arrow(variant, each, keys, (*path, Variant(tag)))


def _plain(array: pa.Array) -> pa.Array:
    """Return the same values with no extension, encoding or views."""
    while True:
        if isinstance(array, pa.ExtensionArray):
            array = array.storage
        elif isinstance(array, pa.DictionaryArray):
            array = array.dictionary_decode()
        elif isinstance(array, pa.RunEndEncodedArray):
            ends = array.run_ends.to_numpy()
            rows = np.arange(len(array)) + array.offset
            array = array.values.take(ends.searchsorted(rows, side="right"))
        elif isinstance(array, pa.StringViewArray | pa.BinaryViewArray):
            array = array.cast(pa.large_binary())
        else:
            return array


def _view(array: pa.Array, buffer: int, dtype: Any, length: int) -> NDArray[Any]:
    start = array.offset * np.dtype(dtype).itemsize
    view = np.frombuffer(array.buffers()[buffer], dtype, length, start)
    return np.require(view, requirements="A")


def _bits(array: pa.Array, buffer: int) -> NDArray[np.bool_]:
    first, skip = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer], _BYTE)[first:]
    return np.unpackbits(packed, count=skip + len(array), bitorder="little")[skip:].view(BOOL)


def _validity(array: pa.Array) -> Mask:
    if isinstance(array, pa.UnionArray):
        valid: NDArray[np.bool_] = array.is_valid().to_numpy(zero_copy_only=False)
        return None if valid.all() else valid
    if array.null_count == 0:
        return None
    return np.zeros(len(array), BOOL) if array.null_count == len(array) else _bits(array, 0)


def _data(array: pa.Array, dtype: DType) -> NDArray[Any]:
    if len(array) == 0:
        return np.empty(0, dtype)
    if dtype == BOOL:
        return _bits(array, 1)
    if pa.types.is_decimal(array.type) and dtype == INDEX:
        try:
            array = array.cast(pa.int64())
        except pa.ArrowInvalid:
            raise DecimalTooLargeError(
                f"a value of {array.type} is beyond the range of int64\nCast it to a float."
            ) from None
    elif pa.types.is_decimal(array.type):
        # Arrow's direct cast does not give the nearest float; parsing the digits does.
        array = array.cast(pa.string()).cast(pa.float64())
    if dtype.kind in "mM" and (valid := _validity(array)) is not None:
        # Outside an option, a null can only stand for NaT.
        ticks = _view(array, 1, f"i{array.type.byte_width}", len(array))
        return np.where(valid, ticks, INDEX.type(NAT)).view(dtype)
    if array.type.byte_width < dtype.itemsize:
        return _view(array, 1, np.int32, len(array)).astype(INDEX).view(dtype)
    return _view(array, 1, dtype, len(array))


def _values(array: pa.Array) -> pa.Array:
    """Return all that an array's lists or strings point into, whatever slice it is."""
    if array.type.num_fields:
        return array.values
    data = array.buffers()[-1] or pa.py_buffer(b"")
    return pa.Array.from_buffers(pa.uint8(), data.size, [None, data])


def _lists(array: pa.Array) -> tuple[NDArray[Any], pa.Array]:
    """Return the offsets of lists or strings, and the content from the first to the last."""
    if len(array) == 0:
        return np.zeros(1, INDEX), _values(array).slice(0, 0)
    if isinstance(array, pa.ListViewArray | pa.LargeListViewArray):
        counts = array.value_lengths().fill_null(0).to_numpy()
        return NUMPY.cumulative_sum(counts), array.flatten()
    is_large = isinstance(array, pa.LargeListArray | pa.LargeStringArray | pa.LargeBinaryArray)
    offsets = _view(array, 1, np.int64 if is_large else np.int32, len(array) + 1)
    return offsets, _values(array).slice(int(offsets[0]), int(offsets[-1] - offsets[0]))


def _variants(array: pa.UnionArray) -> tuple[NDArray[Any], list[pa.Array]]:
    """Return a union's tags, and each of its contents at full length."""
    array.validate(full=True)
    fields = [array.field(k) for k in range(array.type.num_fields)]
    if len(array) == 0:
        return np.empty(0, TAG), [field.slice(0, 0) for field in fields]
    tag_of_code = np.zeros(128, TAG)
    tag_of_code[array.type.type_codes] = range(len(fields))
    tags = tag_of_code[_view(array, 1, TAG, len(array))]
    if array.type.mode == "dense":
        index = _view(array, 2, np.int32, len(array))
        fields = [field.take(pa.array(index, mask=tags != k)) for k, field in enumerate(fields)]
    return tags, fields
