"""The arrays that `serrate.array_api` makes, which follow the standard where Awkward differs.

The two disagree on whether one number is an array of no dimensions or a scalar, on whether
``x += y`` changes ``x`` itself, and on ``//`` of infinities.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from serrate.array.array import Array
from serrate.array.attrs import inherit
from serrate.array.dispatch import call_ufunc
from serrate.array.operands import HoldsLayout, as_operand
from serrate.array.placement import placed
from serrate.array.standard_attributes import dtype_of, selected_by_mask
from serrate.backends.lookup import backend_of
from serrate.layouts.move import common_nplike, move


def _in_place(ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if dtype_of(self._layout) is None:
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


class StandardArray(Array):
    """An array whose indexing and operators follow the Array API, and give more of its kind."""

    __slots__ = ()

    def __getitem__(self, where: Any, /) -> Any:
        if (masked := selected_by_mask(self, where)) is not None:
            return inherit(self._of(masked), (self,))
        return as_standard(super().__getitem__(where), [self])

    def __iter__(self) -> Iterator[Any]:
        return (as_standard(row, [self]) for row in super().__iter__())

    __iadd__, __isub__ = _in_place(np.add), _in_place(np.subtract)
    __imul__, __itruediv__ = _in_place(np.multiply), _in_place(np.divide)
    __ifloordiv__, __imod__ = _in_place(np.floor_divide), _in_place(np.remainder)
    __ipow__, __imatmul__ = _in_place(np.power), _in_place(np.matmul)
    __iand__, __ior__ = _in_place(np.bitwise_and), _in_place(np.bitwise_or)
    __ixor__ = _in_place(np.bitwise_xor)
    __ilshift__, __irshift__ = _in_place(np.left_shift), _in_place(np.right_shift)


def as_standard(result: Any, arguments: Iterable[Any]) -> Any:
    """Return a result as a `StandardArray`. A scalar becomes one on the arguments' device."""
    if isinstance(result, Array):
        return inherit(StandardArray._of(result._layout, result._is_item), (result,))
    if isinstance(result, HoldsLayout) or backend_of(result) is None:
        return result
    xp = common_nplike(x._layout.xp for x in arguments if isinstance(x, HoldsLayout))
    layout, is_item = as_operand(result)
    return StandardArray._of(move(layout, common_nplike([xp, layout.xp])), is_item)


def like_arguments(result: Any, arguments: Sequence[Any]) -> Any:
    """Return a result as a `StandardArray` if any argument is one, and otherwise as it is."""
    standard = [x for x in arguments if isinstance(x, StandardArray)]
    return as_standard(result, standard) if standard else result
