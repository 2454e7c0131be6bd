"""The reducers, and those of their methods that add or multiply."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.algorithms.reduce.across_lists import Position
from serrate.algorithms.reduce.extrema import Best, ComplexExtremum, Extremum, Range, Truth
from serrate.algorithms.reduce.method import Additive, Method, State, number_dtype, numbers_of
from serrate.algorithms.times.units import NAT
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.ir.functions import BOOL, INDEX, DType
from serrate.ir.opaque import Opaque
from serrate.layouts.layout import Layout, Leaf
from serrate.layouts.segments import Segments
from serrate.layouts.types import Type, is_string

_REFUSED_KINDS = {"sum": "M", "prod": "mM"}
_COMPLEX: DType = np.dtype(np.complex128)


@dataclass(frozen=True)
class Reducer:
    """One of sum, prod, min, max, ptp, argmin, argmax, any, all, count and count_nonzero.

    Attributes:
        mask_identity: Whether a group with no items gives None.
        initial: For min and max, a value that joins every group.
    """

    name: str
    mask_identity: bool = False
    initial: Any = None

    def method(self, type: Type, flat: bool) -> Method:
        """Return the method for a type of value, or refuse it."""
        name = self.name
        if name == "count" and is_string(type.parameters):
            return _Count()
        dtype = number_dtype(name, type, _REFUSED_KINDS.get(name, ""))
        # As in Awkward, NaN is the minimum and maximum of a flat array, but is skipped in lists.
        extremum = ComplexExtremum if dtype.kind == "c" else Extremum
        match name:
            case "count":
                return _Count()
            case "count_nonzero":
                return _CountNonzero()
            case "sum":
                return _Duration(dtype) if dtype.kind == "m" else _Sum(dtype)
            case "prod":
                return _Product(dtype)
            case "any" | "all":
                return Truth("max" if name == "any" else "min")
            case "min" | "max":
                return extremum(name, dtype, flat, self.initial)
            case "ptp":
                low, high = extremum("min", dtype, flat), extremum("max", dtype, flat)
                return Range(low, high, fill=not self.mask_identity)
        return Best(name.removeprefix("arg"), dtype)


def narrowed(xp: NumpyLike, totals: Buffer, dtype: DType) -> Leaf:
    """Cast float or complex totals back to their items' ``dtype``. Integer totals stay wide."""
    return Leaf(xp, xp.astype(totals, dtype) if dtype.kind in "fc" else totals)


class _Count(Additive):
    def terms(self, values: Layout) -> State:
        return {}

    def finish(self, xp: NumpyLike, state: State) -> Layout:
        return Leaf(xp, state["count"])


class _CountNonzero(Additive):
    def terms(self, values: Layout) -> State:
        return {"nonzero": values.xp.astype(numbers_of(values), BOOL)}

    def finish(self, xp: NumpyLike, state: State) -> Layout:
        return Leaf(xp, state["nonzero"])


@dataclass(frozen=True)
class _Sum(Additive):
    dtype: DType

    def terms(self, values: Layout) -> State:
        return {"sum": numbers_of(values)}

    def finish(self, xp: NumpyLike, state: State) -> Layout:
        return narrowed(xp, state["sum"], self.dtype)


@dataclass(frozen=True)
class _Duration(Additive):
    """The sum of timedeltas, which any NaT makes NaT."""

    dtype: DType

    def terms(self, values: Layout) -> State:
        ticks = values.xp.bitcast(numbers_of(values), INDEX)
        return {"ticks": ticks, "nat": values.xp.equal(ticks, NAT)}

    def finish(self, xp: NumpyLike, state: State) -> Layout:
        ticks = xp.where(xp.greater(state["nat"], 0), NAT, state["ticks"])
        return Leaf(xp, xp.bitcast(ticks, self.dtype))


@dataclass(frozen=True)
class _Product(Method):
    dtype: DType

    def start(self, values: Layout, groups: Segments, position: Position | None) -> State:
        return self.combine({"product": numbers_of(values)}, groups)

    def combine(self, states: State, groups: Segments) -> State:
        xp, factors = groups.xp, states["product"]
        if self.dtype.kind != "c":
            return {"product": groups.reduce("prod", factors)}
        # Moduli and angles would reduce by primitives, but then 1j * 1j would not be -1.
        (products,) = xp.call(_COMPLEX_PRODUCTS, xp.astype(factors, _COMPLEX), groups.counts)
        return {"product": xp.slice(products, 0, xp.length(groups.counts))}

    def finish(self, xp: NumpyLike, state: State) -> Layout:
        return narrowed(xp, state["product"], self.dtype)


def _complex_products(factors: NDArray[Any], counts: NDArray[Any]) -> Sequence[NDArray[Any]]:
    products, filled = np.ones(len(counts), _COMPLEX), counts > 0
    with np.errstate(all="ignore"):
        products[filled] = np.multiply.reduceat(factors, (np.cumsum(counts) - counts)[filled])
    return [products]


_COMPLEX_PRODUCTS = Opaque(
    "prod", _complex_products, (_COMPLEX,), "rows", "serrate.prod", is_pure=True
)
