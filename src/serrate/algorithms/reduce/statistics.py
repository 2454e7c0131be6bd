"""Means, variances, correlations and fits.

Their operands are first broadcast into *samples*: records that have an ``x``, and perhaps a ``y``
and a ``weight``. A statistic is then a reduction of samples, like any other reduction.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.reduce.across_lists import Position
from serrate.algorithms.reduce.method import (
    Additive,
    Method,
    State,
    group_sums,
    number_dtype,
    numbers_of,
)
from serrate.algorithms.times.units import NAT
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.ir.functions import FLOAT, INDEX, DType
from serrate.layouts.layout import Layout, Leaf, Record
from serrate.layouts.segments import Segments
from serrate.layouts.types import RecordType, Type

_SAMPLE = {"__record__": "serrate.Sample"}


def samples_of(columns: Mapping[str, Layout]) -> Layout:
    """Return layouts broadcast into samples. A sample is missing if any part of it is."""

    def at_values(inner: Sequence[Layout], axis: int, _: Present) -> Sequence[Layout] | None:
        if not all(isinstance(x, Leaf) or x.is_string for x in inner):
            return None
        fields = dict(zip(columns, inner, strict=True))
        return [Record(inner[0].xp, fields, inner[0].length, _SAMPLE)]

    return broadcast(list(columns.values()), at_values)[0]


@dataclass(frozen=True)
class Statistic:
    """One of mean, moment, var, std, covar, corr and linear_fit, of `samples_of`.

    Attributes:
        mask_identity: Whether a group with no samples gives None, rather than NaN.
        ddof: For var and std, what to subtract from the total weight before dividing by it.
        power: For moment, its order.
    """

    name: str
    mask_identity: bool = False
    ddof: float = 0
    power: float = 1

    def method(self, type: Type, flat: bool) -> Method:
        """Return the method for a type of sample, or refuse it."""
        if not (isinstance(type, RecordType) and type.parameters == _SAMPLE):
            number_dtype(self.name, _as_given(type))
        assert isinstance(type, RecordType)
        dtypes = {
            key: number_dtype(self.name, x, "M" if (self.name, key) == ("mean", "x") else "mM")
            for key, x in type.contents.items()
        }
        match self.name:
            case "mean":
                return _Moment(1, dtypes["x"] if dtypes["x"].kind == "m" else None)
            case "moment":
                return _Moment(self.power, _single_precision(dtypes))
            case "var" | "std":
                # |x|² is x times its conjugate.
                pair = "xc" if dtypes["x"].kind == "c" else "xx"
                return _Centred((pair,), lambda moments: self._spread(moments, pair))
            case "covar":
                return _Centred(("xy",), _covariance)
            case "corr":
                return _Centred(("xx", "yy", "xy"), _correlation)
        return _Centred(("xx", "xy"), lambda moments: _line(moments, _single_precision(dtypes)))

    def _spread(self, moments: _Moments, pair: str) -> Layout:
        xp, squares = moments.xp, moments.product(pair)
        if xp.dtype(squares).kind == "c":
            squares = xp.map("real", squares)
        variance = xp.divide(squares, xp.subtract(moments.weight, self.ddof))
        return Leaf(xp, xp.map("sqrt", variance) if self.name == "std" else variance)


def _as_given(type: Type) -> Type:
    """Return a type as the user knows it, for errors: with each sample replaced by its ``x``."""
    if not isinstance(type, RecordType):
        return type
    if type.parameters == _SAMPLE:
        return type.contents["x"]
    contents = {name: _as_given(content) for name, content in type.contents.items()}
    return RecordType(contents, type.is_tuple, type.parameters)


def _single_precision(dtypes: Mapping[str, DType]) -> DType | None:
    """Return the result's dtype for a weighted moment or fit; None, for float64, if unweighted.

    Awkward keeps float32 only where there are weights, since it otherwise divides by an int64
    count.
    """
    dtype = np.result_type(*[FLOAT if x.kind in "biu" else x for x in dtypes.values()])
    return dtype if "weight" in dtypes else None


def _column(samples: Layout, key: str) -> Buffer | None:
    """Return one part of the samples, in double precision; ``c`` is the conjugate of ``x``."""
    assert isinstance(samples, Record)
    xp = samples.xp
    if key == "c":
        return xp.map("conjugate", _column(samples, "x"))
    if key not in samples:
        return None
    data = numbers_of(samples.field(key))
    if xp.dtype(data).kind == "m":
        ticks = xp.bitcast(data, INDEX)
        return xp.where(xp.equal(ticks, NAT), math.nan, xp.astype(ticks, FLOAT))
    return xp.astype(data, np.result_type(xp.dtype(data), FLOAT))


def _weighted(xp: NumpyLike, weight: Buffer | None, values: Buffer) -> Buffer:
    return values if weight is None else xp.multiply(weight, values)


@dataclass(frozen=True)
class _Moment(Additive):
    """The weighted mean of a power of ``x``, in some ``dtype`` or else in double precision."""

    power: float
    dtype: DType | None

    def terms(self, values: Layout) -> State:
        xp, x, weight = values.xp, _column(values, "x"), _column(values, "weight")
        total = _weighted(xp, weight, x if self.power == 1 else xp.map("power", x, self.power))
        return {"total": total} if weight is None else {"total": total, "weight": weight}

    def finish(self, xp: NumpyLike, state: State) -> Layout:
        mean = xp.divide(state["total"], state.get("weight", state["count"]))
        if self.dtype is not None and self.dtype.kind == "m":
            # NaN casts to the least integer, which is NaT.
            return Leaf(xp, xp.bitcast(xp.astype(mean, INDEX), self.dtype))
        return Leaf(xp, mean if self.dtype is None else xp.astype(mean, self.dtype))


@dataclass(frozen=True)
class _Centred(Method):
    """A statistic that is made from products of deviations, such as a variance or a covariance.

    The state holds each variable's centre, the weighted sum of its deviations from that centre, and
    the weighted sums of their products for each of the ``pairs``, such as ``"xy"``. Measuring from
    a centre among the samples means that a large offset in the data costs no precision.

    The centre is the mean weighted by ``mass``, the weights' absolute values. The true mean would
    not do, since it does not exist for a partition whose weights cancel.
    """

    pairs: tuple[str, ...]
    result: Callable[[_Moments], Layout]

    @property
    def _variables(self) -> list[str]:
        return sorted(set("".join(self.pairs)))

    def start(self, values: Layout, groups: Segments, position: Position | None) -> State:
        xp, weight = values.xp, _column(values, "weight")
        if weight is None:
            mass, state = None, dict.fromkeys(("weight", "mass"), xp.astype(groups.counts, FLOAT))
        else:
            mass = xp.map("absolute", weight)
            state = {"weight": group_sums(groups, weight), "mass": group_sums(groups, mass)}
        deviations = {}
        for v in self._variables:
            column = _column(values, v)
            centre = state[f"centre {v}"] = _centre(groups, column, mass, state["mass"])
            deviations[v] = xp.subtract(column, groups.repeat(centre))
            state[v] = group_sums(groups, _weighted(xp, weight, deviations[v]))
        for pair in self.pairs:
            first, second = (deviations[v] for v in pair)
            state[pair] = group_sums(groups, xp.multiply(_weighted(xp, weight, first), second))
        return state

    def combine(self, states: State, groups: Segments) -> State:
        xp = groups.xp
        state = {key: group_sums(groups, states[key]) for key in ("weight", "mass")}
        shifts, moved = {}, {}
        for v in self._variables:
            own = states[f"centre {v}"]
            centre = state[f"centre {v}"] = _centre(groups, own, states["mass"], state["mass"])
            shifts[v] = xp.subtract(own, groups.repeat(centre))
            moved[v] = xp.add(states[v], xp.multiply(states["weight"], shifts[v]))
            state[v] = group_sums(groups, moved[v])
        for pair in self.pairs:
            # Σw(a + s)(b + t) = Σwab + t Σw(a + s) + s Σwb
            a, b = pair[0], pair[1]
            gain = xp.add(xp.multiply(shifts[b], moved[a]), xp.multiply(shifts[a], states[b]))
            state[pair] = group_sums(groups, xp.add(states[pair], gain))
        return state

    def finish(self, xp: NumpyLike, state: State) -> Layout:
        return self.result(_Moments(xp, state))


def _centre(groups: Segments, values: Buffer, mass: Buffer | None, total: Buffer) -> Buffer:
    xp = groups.xp
    moment = group_sums(groups, _weighted(xp, mass, values))
    return xp.divide(moment, xp.where(xp.equal(total, 0), 1, total))


@dataclass(frozen=True)
class _Moments:
    """Reads a state of `_Centred`, correcting its sums from the centres to the true means."""

    xp: NumpyLike
    state: State

    @property
    def weight(self) -> Buffer:
        return self.state["weight"]

    def _offset(self, variable: str) -> Buffer:
        return self.xp.divide(self.state[variable], self.weight)

    def mean(self, variable: str) -> Buffer:
        return self.xp.add(self.state[f"centre {variable}"], self._offset(variable))

    def product(self, pair: str) -> Buffer:
        """Return the weighted sum of the product of two variables' deviations."""
        xp, state = self.xp, self.state
        total = xp.subtract(state[pair], xp.multiply(state[pair[0]], self._offset(pair[1])))
        if pair[0] != pair[1] or xp.dtype(total).kind == "c":
            return total
        # Unless a weight is negative, only rounding can take a sum of squares below zero.
        return xp.where(xp.equal(self.weight, state["mass"]), xp.maximum(total, 0), total)


def _covariance(moments: _Moments) -> Layout:
    return Leaf(moments.xp, moments.xp.divide(moments.product("xy"), moments.weight))


def _correlation(moments: _Moments) -> Layout:
    xp = moments.xp
    scale = xp.map("sqrt", xp.multiply(moments.product("xx"), moments.product("yy")))
    return Leaf(xp, xp.divide(moments.product("xy"), scale))


def _line(moments: _Moments, dtype: DType | None) -> Layout:
    xp, squares, mean = moments.xp, moments.product("xx"), moments.mean("x")
    slope = xp.divide(moments.product("xy"), squares)
    leverage = xp.add(xp.divide(1, moments.weight), xp.divide(xp.multiply(mean, mean), squares))
    results = {
        "intercept": xp.subtract(moments.mean("y"), xp.multiply(slope, mean)),
        "slope": slope,
        "intercept_error": xp.map("sqrt", leverage),
        "slope_error": xp.map("sqrt", xp.divide(1, squares)),
    }
    fields = {k: Leaf(xp, x if dtype is None else xp.astype(x, dtype)) for k, x in results.items()}
    return Record(xp, fields, xp.length(slope))
