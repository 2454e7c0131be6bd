"""What the Array API standard asks of the array object.

The standard and Awkward disagree on whether one number is an array of no dimensions or a scalar,
whether ``x += y`` changes ``x`` itself, and ``//`` of infinities. An array that `serrate.array_api`
made is marked to follow the standard, and passes the mark on through indexing and operators.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable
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
from serrate.array.behaviors import find_attribute
from serrate.array.dispatch import call_ufunc
from serrate.array.operands import HoldsLayout, as_operand
from serrate.array.placement import device_of, placed
from serrate.backends.lookup import backend_of
from serrate.ir.functions import BOOL, FLOAT, DType
from serrate.layouts.layout import Layout, Leaf
from serrate.layouts.move import common_nplike, move, on_one_nplike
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


def _in_place(ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if not self._is_standard or dtype_of(self._layout) is None:
            return NotImplemented
        result = call_ufunc(ufunc, "__call__", (self, other))
        sizes = zip(self.shape, result.shape, strict=False)
        if result.ndim != self.ndim or any(None not in (a, b) and a != b for a, b in sizes):
            raise ValueError(
                f"an in-place operator cannot change the shape {self.shape} to {result.shape}\n"
                "Assign the result, as in x = x + y."
            )
        if not np.can_cast(result.dtype, self.dtype, "same_kind"):
            raise TypeError(
                f"an in-place operator cannot change the dtype {self.dtype} to {result.dtype}\n"
                "Assign the result, as in x = x + y."
            )
        object.__setattr__(self, "_layout", placed(result._layout, self.dtype))
        return self

    return method


def dtype_of(layout: Layout) -> DType | None:
    """Return the dtype of a layout's numbers, if that is what it holds."""
    values = value_type(layout.type)
    if isinstance(values, UnknownType):
        return FLOAT
    return values.dtype if isinstance(values, LeafType) else None


class Standard(HoldsLayout):
    """A mixin with the standard's attributes, DLPack, and writing by position."""

    __slots__ = ("_is_standard",)

    _is_standard: bool

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        array = object.__new__(cls)
        object.__setattr__(array, "_is_standard", False)
        return array

    @classmethod
    def _marked(cls, layout: Layout, is_item: bool = False) -> Self:
        array: Self = cast(Any, cls)._of(layout, is_item)
        array.__setstate__(True)
        return array

    @classmethod
    def _as_standard(cls, result: Any, arguments: Iterable[Any]) -> Any:
        """Mark a result. A scalar becomes an array again, on the device of the arguments."""
        if isinstance(result, Standard):
            return inherit(cls._marked(result._layout, result._is_item), (result,))
        if isinstance(result, HoldsLayout) or backend_of(result) is None:
            return result
        xp = common_nplike(x._layout.xp for x in arguments if isinstance(x, HoldsLayout))
        layout, is_item = as_operand(result)
        return cls._marked(move(layout, common_nplike([xp, layout.xp])), is_item)

    @classmethod
    def _following(cls, result: Any, arguments: Iterable[Any]) -> Any:
        """Mark a result if any argument has the mark."""
        marked = [x for x in arguments if isinstance(x, Standard) and x._is_standard]
        return cls._as_standard(result, marked) if marked else result

    def __setstate__(self, is_standard: bool) -> None:
        object.__setattr__(self, "_is_standard", is_standard)

    def __reduce__(self) -> tuple[Any, ...]:
        return (*super().__reduce__(), self._is_standard or None)

    def __copy__(self) -> Self:
        other: Self = cast(Any, super()).__copy__()
        other.__setstate__(self._is_standard)
        return other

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
        if (ndim := len(shape_of(self._layout, self._is_item))) != 2:
            raise ValueError(
                f"T needs 2 dimensions, but the array has {ndim}\nUse mT or np.transpose."
            )
        return self._following(np.matrix_transpose(cast(Any, self)), [self])

    @_UnlessField
    def mT(self) -> Any:  # noqa: N802
        """The array with its last two axes swapped."""
        return self._following(np.matrix_transpose(cast(Any, self)), [self])

    def to_device(self, device: str | None, /, *, stream: Any = None) -> Self:
        """Return the array on a device: the name of a backend, or None for where it is."""
        if stream is not None:
            raise ValueError("Serrate chooses its own streams\nLeave out stream=.")
        other = self.__copy__()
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

    def __dlpack_device__(self, /) -> tuple[int, int]:
        """Return DLPack's type and number for the device."""
        return dlpack.device_of_buffer(dlpack.exportable(self._layout)[0].data)

    def __getitem__(self, where: Any, /) -> Any:
        if type(where) is str and not self._is_standard:
            return cast(Any, super()).__getitem__(where)
        parts = where if isinstance(where, tuple) else (where,)
        is_mask = self._is_standard and len(parts) == 1 and _is_rectangular_mask(parts[0])
        if is_mask and not ragged_axes(self._layout):
            return inherit(self._marked(_selected(self, parts[0])), (self,))
        result = cast(Any, super()).__getitem__(where)
        if isinstance(result, Standard) and all(isinstance(x, _BASIC) for x in parts):
            object.__setattr__(result, "_layout", still_rectangular(result._layout, [self._layout]))
        return self._as_standard(result, [self]) if self._is_standard else result

    def __setitem__(self, where: Any, value: Any, /) -> None:
        parts = where if isinstance(where, tuple | list) else (where,)
        if any(isinstance(part, str) for part in parts):
            cast(Any, super()).__setitem__(where, value)
            return
        layout = assigned(self._layout, lambda x: self._marked(x, self._is_item)[where], value)
        object.__setattr__(self, "_layout", layout)

    __iadd__, __isub__ = _in_place(np.add), _in_place(np.subtract)
    __imul__, __itruediv__ = _in_place(np.multiply), _in_place(np.divide)
    __ifloordiv__, __imod__ = _in_place(np.floor_divide), _in_place(np.remainder)
    __ipow__, __imatmul__ = _in_place(np.power), _in_place(np.matmul)
    __iand__, __ior__ = _in_place(np.bitwise_and), _in_place(np.bitwise_or)
    __ixor__ = _in_place(np.bitwise_xor)
    __ilshift__, __irshift__ = _in_place(np.left_shift), _in_place(np.right_shift)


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
