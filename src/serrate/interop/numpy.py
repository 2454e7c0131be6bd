"""Rectangular NumPy arrays to layouts and back."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.cpu.nplike import NUMPY
from serrate.interop.python.from_python import from_python, from_strings
from serrate.interop.python.to_python import to_python
from serrate.layouts.layout import Layout, Leaf, Lists, Option, Record, with_shape


def from_ndarray(array: NDArray[Any]) -> Layout:
    """Return the rows of an array, sharing its memory where it is contiguous."""
    return with_shape(_flat(array.reshape(-1)), array.shape or (1,))


def _flat(array: NDArray[Any]) -> Layout:
    if array.dtype.names is not None:
        fields = {name: from_ndarray(array[name]) for name in array.dtype.names}
        return Record(NUMPY, fields, len(array))
    if isinstance(array, np.ma.MaskedArray):
        return Option(~np.ma.getmaskarray(array), _flat(array.data))
    if array.dtype.kind in "UST":
        return from_strings(array.tolist(), is_text=array.dtype.kind != "S")
    if array.dtype.kind not in "biufcmM":
        return from_python(array.tolist())
    return Leaf(NUMPY, np.require(array, array.dtype.newbyteorder("="), ["C", "A", "E"]))


def to_ndarray(layout: Layout) -> NDArray[Any]:
    """Return a NumPy layout as a rectangular array: a masked one if its type allows None."""
    if layout.is_string:
        return np.array(
            to_python(layout), "U" if layout.parameters["__array__"] == "string" else "S"
        )
    match layout:
        case Leaf():
            return np.asarray(layout.data)
        case Lists():
            size = _common_size(layout)
            content = to_ndarray(layout.packed().content)
            return content.reshape(layout.length, size, *content.shape[1:])
        case Option():
            present = to_ndarray(layout.content.take(np.flatnonzero(layout.valid)))
            shape = (layout.length, *present.shape[1:])
            result = np.ma.MaskedArray(np.zeros(shape, present.dtype), mask=True)
            result[layout.valid] = present
            return result
        case Record():
            return _structured(layout)
    raise ValueError(
        f"cannot convert items of type {layout.type} to a rectangular array\n"
        "Select the items of one type first."
    )


def _common_size(lists: Lists) -> int:
    if lists.size is not None or not lists.length:
        return lists.size or 0
    shortest, longest = int(lists.counts.min()), int(lists.counts.max())
    if shortest != longest:
        raise ValueError(
            f"cannot convert lists of {shortest} to {longest} items to a rectangular array\n"
            "Give them one length with sr.pad_none(array, n, clip=True), or use sr.flatten."
        )
    return longest


def _structured(record: Record) -> NDArray[Any]:
    columns = {name: to_ndarray(record.field(name)) for name in record.fields}
    dtype = np.dtype([(name, x.dtype, x.shape[1:]) for name, x in columns.items()])
    result = np.zeros(record.length, dtype)
    if any(np.ma.isMaskedArray(column) for column in columns.values()):
        result = np.ma.MaskedArray(result)
    for name, column in columns.items():
        result[name] = column
    return result
