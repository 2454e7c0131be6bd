"""What the Array API standard asks of every array: shape, dtype, device, DLPack and so on."""

from __future__ import annotations

import copy
import importlib
from types import EllipsisType, ModuleType, NoneType
from typing import Any, Self, cast

import numpy as np

from serrate.algorithms.indexing.row_index import index_rows
from serrate.algorithms.reduce.along_axis import value_type
from serrate.algorithms.rows.gather import as_one_list
from serrate.algorithms.structure.flatten import plain_lists
from serrate.algorithms.structure.rectangular import ragged_axes, shape_of, still_rectangular
from serrate.array import dlpack
from serrate.array.assignment import assigned
from serrate.array.attrs import inherit
from serrate.array.awkward_probes import asking_module, hidden_unless_regular
from serrate.array.behaviors import find_attribute
from serrate.array.operands import HoldsLayout, as_operand
from serrate.array.placement import device_of, placed
from serrate.ir.functions import BOOL, FLOAT, DType
from serrate.layouts.layout import Layout, Leaf
from serrate.layouts.move import on_one_nplike
from serrate.layouts.types import LeafType, UnknownType

API_VERSION = "2023.12"
_SUPPORTED = ("2021.12", "2022.12", API_VERSION)
_BASIC = (int, slice, EllipsisType, NoneType)


class _UnlessField(property):
    """An attribute that gives way to a field of its name, which is what Awkward's users expect."""

    def __get__(self, array: Any, owner: type | None = None, /) -> Any:
        if array is not None and self.fget is not None:
            name, type = self.fget.__name__, array._layout.type
            if name in type.fields or find_attribute(type.record_name, name) is not None:
                return array.__getattr__(name)
        return super().__get__(array, owner)


def dtype_of(layout: Layout) -> DType | None:
    """Return the dtype of a layout's numbers, if that is what it holds."""
    values = value_type(layout.type)
    if isinstance(values, UnknownType):
        return FLOAT
    return values.dtype if isinstance(values, LeafType) else None


class StandardAttributes(HoldsLayout):
    """A mixin with the standard's attributes, DLPack, and writing by position."""

    __slots__ = ()

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        """Return `serrate.array_api`."""
        if api_version is not None and api_version not in _SUPPORTED:
            raise ValueError(
                f"version {api_version!r} of the Array API standard is not supported\n"
                f"Ask for one of {', '.join(_SUPPORTED)}."
            )
        return importlib.import_module("serrate.array_api")

    @_UnlessField
    def shape(self) -> tuple[int | None, ...]:
        """The size of each axis: None if it is ragged, or not known until it is computed."""
        return shape_of(self._layout, self._is_item)

    @_UnlessField
    def size(self) -> int | None:
        """The product of `shape`, or None if that holds None."""
        shape = shape_of(self._layout, self._is_item)
        return None if None in shape else int(np.prod(cast(Any, shape), dtype=np.int64))

    @_UnlessField
    def dtype(self) -> DType:
        """The dtype of the numbers. An array of records or of strings has none."""
        if (dtype := dtype_of(self._layout)) is None:
            raise AttributeError("dtype")
        return dtype

    @_UnlessField
    def device(self) -> str | None:
        """The name of an eager array's backend. A lazy array is on no device: None."""
        return device_of(self._layout)

    @_UnlessField
    def T(self) -> Any:  # noqa: N802
        """The transpose of a matrix."""
        if asking_module() is not None:
            return None  # Awkward tells an array from an integer by its having this attribute.
        if (ndim := len(shape_of(self._layout, self._is_item))) != 2:
            raise ValueError(
                f"T needs 2 dimensions, but the array has {ndim}\nUse mT or np.transpose."
            )
        return self._transposed()

    @_UnlessField
    def mT(self) -> Any:  # noqa: N802
        """The array with its last two axes swapped."""
        return self._transposed()

    def _transposed(self) -> Any:
        transposed: Any = np.matrix_transpose(cast(Any, self))
        return inherit(cast(Any, self)._of(transposed._layout), (self,))

    def to_device(self, device: str | None, /, *, stream: Any = None) -> Self:
        """Return the array on a device: the name of a backend, or None for where it is."""
        if stream is not None:
            raise ValueError("Serrate chooses its own streams\nLeave out stream=.")
        other = copy.copy(self)
        object.__setattr__(other, "_layout", placed(self._layout, None, device))
        return other

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Export an eager, rectangular array of numbers; anything else is a `BufferError`."""
        return dlpack.export(self._layout, self._is_item, stream, max_version, dl_device, copy)

    @hidden_unless_regular
    def __dlpack_device__(self, /) -> tuple[int, int]:
        """Return DLPack's type and number for the device."""
        return dlpack.device_of_buffer(dlpack.exportable(self._layout)[0].data)

    def __getitem__(self, where: Any, /) -> Any:
        result = cast(Any, super()).__getitem__(where)
        if type(where) is str:
            return result
        parts = where if isinstance(where, tuple) else (where,)
        if all(isinstance(x, _BASIC) for x in parts) and isinstance(result, StandardAttributes):
            object.__setattr__(result, "_layout", still_rectangular(result._layout, [self._layout]))
        return result

    def __setitem__(self, where: Any, value: Any, /) -> None:
        parts = where if isinstance(where, tuple | list) else (where,)
        if any(isinstance(part, str) for part in parts):
            cast(Any, super()).__setitem__(where, value)
            return

        def select(places: Layout) -> Any:
            array = cast(Any, self)._of(places, self._is_item)
            masked = selected_by_mask(array, where)
            return array[where] if masked is None else masked

        layout = assigned(self._layout, select, value)
        object.__setattr__(self, "_layout", layout)


def selected_by_mask(array: HoldsLayout, where: Any) -> Layout | None:
    """Return what the standard selects, if the array and its index, a mask, are rectangular."""
    parts = where if isinstance(where, tuple) else (where,)
    if len(parts) == 1 and _is_rectangular_mask(parts[0]) and not ragged_axes(array._layout):
        return _selected(array, parts[0])
    return None


def _is_rectangular_mask(key: Any) -> bool:
    if not isinstance(key, HoldsLayout):
        return isinstance(key, bool | np.bool_)
    return dtype_of(key._layout) == BOOL and not ragged_axes(key._layout)


def _selected(array: HoldsLayout, key: Any) -> Layout:
    """A mask replaces the axes that it covers by one; a mask of no dimensions adds one."""
    mask, is_item = as_operand(key)
    layout, mask = on_one_nplike([array._layout, mask])
    shape, covered = shape_of(layout, array._is_item), shape_of(mask, is_item)
    pairs = zip(shape, covered, strict=False)
    if len(covered) > len(shape) or any(None not in (a, b) and b not in (a, 0) for a, b in pairs):
        raise IndexError(
            f"a mask of shape {covered} does not fit an array of shape {shape}\n"
            "Build the mask from the array that it selects from."
        )
    if is_item and not array._is_item:
        layout = as_one_list(layout)
    for _ in covered[1:]:
        layout, mask = plain_lists(layout).content, plain_lists(mask).content
    if 0 in covered and isinstance(mask, Leaf):
        return layout.slice(0, 0)
    return index_rows(layout, mask)
