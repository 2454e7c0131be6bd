"""A wrapper of hist's axes, which checks a fill's values and finds their bins with primitives."""

from __future__ import annotations

import copy
import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from hist.axis import Boolean, IntCategory, Integer, Regular, StrCategory, Variable

from serrate.algorithms.grouping.codes import positions_in
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.hist.continuous import Rule, regular_rule, variable_rule
from serrate.interop.python.from_python import from_strings
from serrate.ir.functions import FLOAT, INDEX
from serrate.layouts.buffers import blank
from serrate.layouts.layout import Layout, Leaf, both
from serrate.layouts.move import move
from serrate.layouts.types import STRING, UnknownType

Label: TypeAlias = str | int

_KINDS = (Regular, Variable, Integer, Boolean, IntCategory, StrCategory)
_RESERVED = frozenset({"weight", "sample", "threads"})
_TEXT = from_strings([], is_text=True).type


class Axis:
    """One of hist's axes, with the properties that are slow to look up copied out of it.

    Attributes:
        original: A private copy of hist's axis.
        grows: Whether it is a category axis that takes on new labels.
        extent: The number of bins, flow bins included.
    """

    def __init__(self, axis: Any) -> None:
        if not isinstance(axis, _KINDS):
            raise TypeError(
                f"expected an axis of hist's, but got {axis!r}\n"
                "Use one from sr.hist.axis, such as sr.hist.axis.Regular(50, 0, 100)."
            )
        traits = axis.traits
        if traits.growth and not isinstance(axis, IntCategory | StrCategory):
            raise NotImplementedError(
                f"a growing {type(axis).__name__} axis is not supported\n"
                "Give it a fixed range: values outside it go to the flow bins."
            )
        if axis.name in _RESERVED:
            raise ValueError(f"an axis cannot be named {axis.name!r}\nChoose another name.")
        self.original: Any = copy.copy(axis)
        self.name: str = axis.name
        self.size: int = axis.size
        self.grows, self.underflow, self.overflow = traits.growth, traits.underflow, traits.overflow
        self.extent = self.size + self.underflow + self.overflow

    def __str__(self) -> str:
        kind = type(self.original).__name__
        return f"the {kind} axis {self.name!r}" if self.name else f"a {kind} axis"

    def matches(self, other: Axis) -> bool:
        """Return whether two axes are the same, but for the labels of growing ones."""
        if self.grows and other.grows:
            return bool(self.with_labels([]) == other.with_labels([]))
        return bool(self.original == other.original)

    def with_labels(self, labels: Sequence[Label]) -> Any:
        """Return hist's growing axis with other labels."""
        axis = type(self.original)(labels, growth=True)
        vars(axis).update(vars(self.original))
        return axis

    def accept(self, values: Layout) -> Layout:
        """Convert a flat layout to this axis's type (strings, float64 or int64), or raise."""
        xp = values.xp
        if isinstance(self.original, StrCategory):
            if isinstance(values.type, UnknownType):
                return blank(xp, _TEXT, values.length)
            if values.is_string:
                return values.with_parameters(STRING)
            raise self._refusal(values, "strings")
        if isinstance(self.original, Regular | Variable):
            if isinstance(values, Leaf) and values.dtype.kind in "biuf":
                return Leaf(xp, xp.astype(values.data, FLOAT))
            raise self._refusal(values, "real numbers")
        if not (isinstance(values, Leaf) and (values.unknown or values.dtype.kind in "biu")):
            raise self._refusal(values, "integers or booleans")
        data = values.data
        if values.dtype == np.uint64:
            data = xp.minimum(data, np.iinfo(INDEX).max)
        return Leaf(xp, xp.astype(data, INDEX))

    def _refusal(self, values: Layout, wanted: str) -> TypeError:
        return TypeError(
            f"cannot fill {self} with values of type {values.type}\nFill it with {wanted}."
        )

    def bins(self, values: Layout) -> tuple[Buffer, Buffer | None]:
        """Return the bin of each value from `accept`, counting flow bins, and a mask.

        The mask says which values have a bin. It is None if all do, thanks to the flow bins.
        """
        xp = values.xp
        if isinstance(values, Leaf):
            index = self._rule(xp, values.data)
        else:
            index = positions_in(move(from_strings(list(self.original)), xp), values)
        above = None if self.underflow else xp.greater_equal(index, 0)
        below = None if self.overflow else xp.less(index, self.size)
        return xp.add(index, 1) if self.underflow else index, both(xp, above, below)

    @functools.cached_property
    def _rule(self) -> Rule:
        axis = self.original
        if isinstance(axis, Regular):
            return regular_rule(axis)
        if isinstance(axis, Variable):
            return variable_rule(axis)
        if isinstance(axis, Integer):
            rule = _wrapped_integer if axis.traits.circular else _integer
            return functools.partial(rule, int(axis.value(0)), axis.size)
        if isinstance(axis, IntCategory):
            return functools.partial(_category, list(self.original))
        return _boolean


def _integer(start: int, size: int, xp: NumpyLike, x: Buffer) -> Buffer:
    return xp.subtract(xp.minimum(xp.maximum(x, start - 1), start + size), start)


def _wrapped_integer(start: int, size: int, xp: NumpyLike, x: Buffer) -> Buffer:
    return xp.remainder(xp.subtract(x, start), size)


def _boolean(xp: NumpyLike, x: Buffer) -> Buffer:
    return xp.astype(xp.not_equal(x, 0), INDEX)


def _category(categories: Sequence[int], xp: NumpyLike, x: Buffer) -> Buffer:
    labels, positions = np.unique(np.array(categories, INDEX), return_index=True)
    table, size = xp.constant(labels), len(categories)
    place = xp.searchsorted(table, x)
    position = xp.take(xp.constant(positions), place, size)
    return xp.where(xp.equal(xp.take(table, place), x), position, size)
