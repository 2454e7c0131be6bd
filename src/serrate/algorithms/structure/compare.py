"""Whether two whole arrays are equal."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from serrate.algorithms.rows.gather import gather_rows, row_numbers
from serrate.algorithms.times.units import compare
from serrate.backends.nplike import Buffer
from serrate.ir.functions import DType
from serrate.layouts.layout import Layout, Leaf, Lists, Option, Record, Union
from serrate.layouts.segments import Segments
from serrate.layouts.types import (
    LeafType,
    ListType,
    OptionType,
    RecordType,
    RegularType,
    Type,
    UnionType,
)

_FAMILIES = {"i": "integer", "u": "integer", "f": "real", "c": "complex"}


@dataclass(frozen=True)
class Comparison:
    """A way to compare arrays.

    Attributes:
        numbers_match: Returns where two leaves of comparable dtypes count as equal.
        check_unions: Whether a union differs from an array of the only variant that it uses.
    """

    numbers_match: Callable[[Leaf, Leaf], Buffer]
    dtype_exact: bool
    check_parameters: bool
    check_regular: bool
    check_unions: bool = False

    def __call__(self, left: Layout, right: Layout) -> Layout:
        """Return one row, which says whether the types, the lengths and all the items match."""
        xp = left.xp
        if not self._comparable(left.type, right.type):
            return Leaf(xp, xp.full(1, False))
        as_long = xp.equal(xp.total(left.length), xp.total(right.length))
        if not xp.same(left.length, right.length):
            # Rows past the end are arbitrary, and matter only if the lengths already differ.
            if xp.partitioned(left.length):
                right = gather_rows(right).take(row_numbers(xp, left.length))
            else:
                left = left.take(row_numbers(xp, right.length))
        mismatches = xp.total(xp.sum(xp.logical_not(self._matches(left, right))))
        return Leaf(xp, xp.full(1, xp.logical_and(as_long, xp.equal(mismatches, 0))))

    def _comparable(self, left: Type, right: Type) -> bool:
        """Return whether the types allow a match. In a union, that depends on the items."""
        if isinstance(left, UnionType) != isinstance(right, UnionType):
            is_option = isinstance(left, OptionType) or isinstance(right, OptionType)
            return not (self.check_unions or is_option)
        if self.check_parameters and left.parameters != right.parameters:
            return False
        match left, right:
            case LeafType(), LeafType():
                return self._family(left.dtype) == self._family(right.dtype)
            case RegularType(), RegularType():
                return left.size == right.size and self._comparable(left.content, right.content)
            case (ListType(), RegularType()) | (RegularType(), ListType()) if self.check_regular:
                return False
            case (ListType() | RegularType(), ListType() | RegularType()) | (
                OptionType(),
                OptionType(),
            ):
                return self._comparable(left.children[0], right.children[0])
            case RecordType(contents=ours), RecordType(contents=theirs):
                same_fields = left.is_tuple == right.is_tuple and ours.keys() == theirs.keys()
                return same_fields and all(self._comparable(ours[k], theirs[k]) for k in ours)
        return left.__class__ is right.__class__

    def _family(self, dtype: DType) -> str:
        return dtype.name if self.dtype_exact else _FAMILIES.get(dtype.kind, dtype.name)

    def _matches(self, left: Layout, right: Layout) -> Buffer:
        """Return where the items of two comparable layouts of one length match."""
        xp = left.xp
        match left, right:
            case Leaf(), Leaf():
                return self.numbers_match(left, right)
            case Lists(), Lists():
                return self._lists_match(left, right)
            case Option(), Option():
                inner = self._matches(left.content, right.content)
                inner = xp.logical_or(inner, xp.logical_not(left.valid))
                return xp.logical_and(xp.equal(left.valid, right.valid), inner)
            case Record(), Record():
                fields = [self._matches(left.field(k), right.field(k)) for k in left.fields]
                return functools.reduce(xp.logical_and, fields, xp.full(left.length, True))
        right_variants = _variants(right)
        pairs = [
            xp.logical_and(xp.logical_and(ours, theirs), self._matches(one, other))
            for ours, one in _variants(left)
            for theirs, other in right_variants
            if self._comparable(one.type, other.type)
        ]
        return functools.reduce(xp.logical_or, pairs, xp.full(left.length, False))

    def _lists_match(self, left: Lists, right: Lists) -> Buffer:
        xp = left.xp
        as_long = xp.equal(left.counts, right.counts)
        counts = xp.where(as_long, left.counts, 0)
        ours, theirs = (
            lists.content.take(Segments(xp, counts, lists.segments.starts).positions)
            for lists in (left, right)
        )
        items_match = Segments(xp, counts).reduce("min", self._matches(ours, theirs))
        return xp.logical_and(as_long, items_match)


def _variants(layout: Layout) -> Sequence[tuple[Buffer, Layout]]:
    if isinstance(layout, Union):
        return [(layout.holds(tag), content) for tag, content in enumerate(layout.contents)]
    return [(layout.xp.full(layout.length, True), layout)]


def numbers_equal(left: Leaf, right: Leaf, equal_nan: bool) -> Buffer:
    """Return where numbers are equal, or with ``equal_nan`` both NaN or NaT."""
    xp = left.xp
    equal = compare(xp, "equal", left.data, right.data)
    if not equal_nan:
        return equal
    both_nan = xp.logical_and(*(xp.not_equal(x.data, x.data) for x in (left, right)))
    return xp.logical_or(equal, both_nan)


def numbers_close(left: Leaf, right: Leaf, rtol: float, atol: float) -> Buffer:
    """Return where numbers are close, as `np.isclose` has it. Times must be equal."""
    xp = left.xp
    equal = compare(xp, "equal", left.data, right.data)
    if left.dtype.kind in "Mm":
        return equal
    reference = xp.astype(right.data, np.result_type(right.dtype, 1.0))
    error = xp.map("absolute", xp.subtract(left.data, reference))
    allowed = xp.add(atol, xp.multiply(rtol, xp.map("absolute", reference)))
    within = xp.logical_and(xp.less_equal(error, allowed), xp.map("isfinite", reference))
    return xp.logical_or(equal, within)
