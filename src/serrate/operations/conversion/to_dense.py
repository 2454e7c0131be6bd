"""`sr.to_dense`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from serrate.algorithms.structure.flatten import drop_missing, plain_lists
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.layouts.layout import Layout, Leaf, Option, unmask
from serrate.layouts.move import to_host
from serrate.layouts.types import Type, UnionType
from serrate.operations.conversion._shared import eager_layout
from serrate.operations.registration import operation
from serrate.operations.types.merge_union_of_records import merge_union_of_records


@operation
def to_dense(
    array: ArrayLike, *, fill_value: Any = 0, clip: bool = False, dtype: DTypeLike | None = None
) -> NDArray[Any]:
    """Return an eager array's numbers as a rectangular NumPy array. Fields become a last axis.

    Args:
        array: An eager array, on any backend.
        fill_value: The number that stands for padding and for missing values.
        clip: Whether to cut each axis to its shortest list, rather than pad it to its longest.
        dtype: The result's dtype. By default, one that holds the numbers and ``fill_value``.

    >>> sr.to_dense(sr.Array([[1, None, 3], [4]]), fill_value=-1)
    array([[ 1, -1,  3],
           [ 4, -1, -1]])
    """
    if np.ndim(fill_value) or np.asarray(fill_value).dtype.kind not in "biufc":
        raise TypeError(f"cannot fill with {fill_value!r}\nPass one number as fill_value.")
    layout = to_host(eager_layout(array, "to_dense"))
    columns = list(_columns(Array(layout)))
    depths = {depth for column in columns for depth in column.type.depths}
    if len(depths) > 1:
        raise ValueError(
            f"the numbers in {layout.type} lie at different depths\nSelect fields of one depth."
        )
    sizes = [_size(columns, axis, clip) for axis in range(1, depths.pop())]
    padded = [_padded(column, sizes) for column in columns]
    if dtype is None:
        dtype = np.result_type(*(numbers for numbers, _ in padded), fill_value)
    fill = _fill(fill_value, np.dtype(dtype))
    filled = [np.where(valid, numbers.astype(fill.dtype), fill) for numbers, valid in padded]
    shape = (int(layout.length), *sizes)
    return np.stack(filled, -1).reshape(
        *shape, *([len(filled)] if columns[0] is not layout else [])
    )


def _columns(array: Array) -> Iterator[Layout]:
    """Yield an array's innermost fields, or the array itself if it holds no records."""
    if _has_union_of_records(array._layout.type):
        array = merge_union_of_records(array, axis=array.ndim - 1)
    if not array.fields:
        yield array._layout
    for name in array.fields:
        yield from _columns(array[name])


def _has_union_of_records(type: Type) -> bool:
    if isinstance(type, UnionType):
        return all(variant.fields for variant in type.children)
    return len(type.children) == 1 and _has_union_of_records(type.children[0])


def _size(columns: Sequence[Layout], axis: int, clip: bool) -> int:
    """Return the length of the longest list along an axis, or with ``clip`` of the shortest."""
    counts, regular = [], []
    for items in columns:
        for _ in range(axis):
            lists = plain_lists(drop_missing(items))
            items = lists.content
        counts.append(lists.counts)
        regular += [] if lists.size is None else [lists.size]
    found = np.concatenate(counts)
    found = found if len(found) else np.array(regular or [0])
    return int(found.min() if clip else found.max())


def _padded(items: Layout, sizes: Sequence[int]) -> tuple[NDArray[Any], Any]:
    """Return the numbers of lists that have been brought to some sizes, and which are there."""
    for size in sizes:
        lists, place = plain_lists(items), np.arange(size)
        index = np.where(place < lists.counts[:, None], lists.segments.starts[:, None] + place, -1)
        items = Option.from_index(index.ravel(), lists.content)
    valid, leaf = unmask(items)
    if not isinstance(leaf, Leaf) or leaf.dtype.kind not in "biufc":
        raise TypeError(
            f"a dense array cannot hold items of type {leaf.type}\nSelect fields of numbers."
        )
    return leaf.data, True if valid is None else valid


def _fill(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    number = np.asarray(value).item()
    if dtype.kind not in "biufc":
        raise TypeError(f"a dense array cannot have dtype {dtype}\nPass a dtype of numbers.")
    if dtype.kind in "iu" and (
        isinstance(number, complex) or not np.iinfo(dtype).min <= number <= np.iinfo(dtype).max
    ):
        raise TypeError(f"{dtype} cannot hold {value!r}\nPass another fill_value or dtype.")
    return np.asarray(number, dtype)
