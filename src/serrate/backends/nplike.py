"""The *nplike*: the NumPy-like interface that all algorithms on layouts are written against.

An algorithm is written once, and must run on NumPy, on a GPU, and under tracing, where there is no
data at all. So it does nothing with its *values* (buffers and scalars) but hand them to an nplike,
by convention named ``xp``. It uses no operators, ``len`` or ``if`` on them::

    xp.where(xp.less(index, 0), xp.add(index, counts), index)

An eager nplike computes each result at once, and the TypeTracer returns a node. Python and NumPy
scalars are accepted wherever a scalar is.
"""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from serrate.ir.failure import Failure
from serrate.ir.functions import BOOL, COMPARISONS, INDEX, DType, signature
from serrate.ir.opaque import Opaque
from serrate.ir.primitive import Params

Buffer: TypeAlias = Any
"""A flat array of the nplike's own kind, never changed once made."""
Scalar: TypeAlias = Any
"""One value. Eager nplikes keep scalars on the host."""
Value: TypeAlias = Any
"""A buffer or a scalar."""
Combine: TypeAlias = Callable[["NumpyLike", Sequence[Buffer]], Sequence[Buffer]]

MISSING = -1
"""The index of a missing item."""

_WEAK = frozenset({int, float, complex})
_PYTHON_SCALARS = _WEAK | {bool}


@functools.cache
def _values_of(dtype: DType) -> range:
    return range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)


def _named_map(function: str) -> Callable[..., Value]:
    def method(self: NumpyLike, *operands: Value) -> Value:
        return self.map(function, *operands)

    return method


class NumpyLike(abc.ABC):
    """A method for each primitive. None fails on bad values, other than `check` and `call`.

    Segments are given by offsets, which run from 0 to the number of items.
    """

    name: ClassVar[str]

    # Looking at values

    @abc.abstractmethod
    def length(self, buffer: Buffer) -> Scalar:
        """Return the number of items in a buffer."""

    @abc.abstractmethod
    def same(self, first: Value, second: Value) -> bool:
        """Return whether two values are known to be equal, at no cost. False proves nothing."""

    @abc.abstractmethod
    def known(self, count: Scalar) -> int | None:
        """Return an integer scalar if it is known without computing, for display and for types."""

    def dtype(self, value: Value) -> DType:
        """Return the NumPy dtype of a value; a Python scalar gets NumPy's default."""
        dtype: DType = value.dtype if hasattr(value, "dtype") else np.result_type(value)
        return dtype

    # Making values

    @abc.abstractmethod
    def primitive(self, name: str, *args: Value, params: Params = (), length: Any = None) -> Value:
        """Apply one of `serrate.ir.primitives`. The methods that are named for them call this."""

    @abc.abstractmethod
    def constant(self, table: NDArray[Any]) -> Buffer:
        """Return a one-dimensional host array as a buffer."""

    def arange(self, length: Scalar) -> Buffer:
        """Return ``0, 1, ... length - 1``."""
        return self.primitive("arange", length=length)

    def full(self, length: Scalar, value: Scalar) -> Buffer:
        """Return a scalar repeated, in its own dtype."""
        return self.primitive("full", value, length=length)

    def zeros(self, length: Scalar, dtype: DTypeLike = INDEX) -> Buffer:
        """Return a buffer of zeros."""
        return self.full(length, np.zeros((), dtype)[()])

    # Elementwise functions

    @abc.abstractmethod
    def apply(self, function: str, operands: Sequence[Value], dtype: DType) -> Value:
        """Apply a function to operands that already have the dtypes of its signature."""

    def map(self, function: str, *operands: Value) -> Value:
        """Apply one of `serrate.ir.functions`, promoting as NumPy does."""
        if function == "power" and type(operands[1]) in (int, float):
            exact = self._exact_power(*operands)
            if exact is not None:
                return exact
        if function in COMPARISONS and int in map(type, operands):
            operands = self._comparable(*operands)
        kinds: Any = []
        for operand in operands:
            cls = type(operand)
            kinds.append(cls if cls in _WEAK else BOOL if cls is bool else operand.dtype)
        dtypes = signature(function, tuple(kinds))
        cast = list(operands)
        for position, operand in enumerate(operands):
            if type(operand) in _PYTHON_SCALARS:
                cast[position] = self._literal(operand, dtypes[position])
            elif kinds[position] is not dtypes[position]:
                cast[position] = self.astype(operand, dtypes[position])
        return self.apply(function, cast, dtypes[-1])

    def _literal(self, number: complex, dtype: DType) -> Scalar:
        """Return a Python scalar as an operand for `apply`."""
        return self.astype(number, dtype)

    def _exact_power(self, base: Value, exponent: float) -> Value | None:
        """Return a square or square root, if NumPy would use one for this scalar exponent."""
        if self.dtype(base).kind == "f" and exponent in (2, 0.5):
            return self.map("square" if exponent == 2 else "sqrt", base)
        return None

    def _comparable(self, first: Value, second: Value) -> tuple[Value, Value]:
        """Replace a Python int by an infinity if the other operand's dtype cannot hold it.

        NumPy compares such an int by its value, and the infinity gives the same answers.
        """
        return self._widened(first, second), self._widened(second, first)

    def _widened(self, value: Value, other: Value) -> Value:
        if type(value) is not int or (dtype := self.dtype(other)).kind not in "iu":
            return value
        if value in _values_of(dtype):
            return value
        return np.float64(np.inf if value > 0 else -np.inf)

    def astype(self, value: Value, dtype: DTypeLike) -> Value:
        """Return a value converted to a dtype."""
        dtype = np.dtype(dtype)
        if type(value) in _PYTHON_SCALARS:
            with np.errstate(over="ignore"):
                return np.asarray(value, dtype)[()]
        return value if value.dtype == dtype else self.apply("cast", [value], dtype)

    def bitcast(self, value: Value, dtype: DTypeLike) -> Value:
        """Return the bits of a value as another dtype of the same size."""
        return self.apply("bitcast", [value], np.dtype(dtype))

    add = _named_map("add")
    subtract = _named_map("subtract")
    multiply = _named_map("multiply")
    divide = _named_map("divide")
    floor_divide = _named_map("floor_divide")
    remainder = _named_map("remainder")
    minimum = _named_map("minimum")
    maximum = _named_map("maximum")
    equal = _named_map("equal")
    not_equal = _named_map("not_equal")
    less = _named_map("less")
    less_equal = _named_map("less_equal")
    greater = _named_map("greater")
    greater_equal = _named_map("greater_equal")
    logical_and = _named_map("logical_and")
    logical_or = _named_map("logical_or")
    logical_not = _named_map("logical_not")
    where = _named_map("where")

    # Moving data

    def take(self, values: Buffer, index: Buffer, fill: Scalar | None = None) -> Buffer:
        """Return ``values[index]``; ``fill`` (zero) where the index is negative or too large."""
        filler = np.zeros((), values.dtype)[()] if fill is None else self.astype(fill, values.dtype)
        return self.primitive("take", values, index, filler)

    def slice(self, values: Buffer, start: Scalar, length: Scalar) -> Buffer:
        """Return ``length`` items from ``start`` on, with zero for any outside the buffer."""
        return self.primitive("slice", values, start, length=length)

    def concat(self, buffers: Sequence[Buffer]) -> Buffer:
        """Return buffers of one dtype, end to end."""
        return self.primitive("concat", *buffers)

    def scatter(self, base: Buffer, index: Buffer, values: Buffer) -> Buffer:
        """Return a copy of ``base`` with ``values`` put at ``index``.

        Indexes out of range are skipped. Where one repeats, any of its values may win.
        """
        return self.primitive("scatter", base, index, values)

    def item(self, values: Buffer, position: Scalar) -> Scalar:
        """Return one element, or zero if the position is out of range."""
        return self.primitive("item", values, position)

    # Segments

    def cumulative_sum(self, values: Buffer) -> Buffer:
        """Return zero, then the running sums, in the values' `sum_dtype`."""
        return self.primitive("cumulative_sum", values)

    def expand(self, offsets: Buffer, length: Scalar) -> Buffer:
        """Return the segment of each item. ``length`` must be the last offset."""
        return self.primitive("expand", offsets, length=length)

    def nonzero(self, mask: Buffer, length: Scalar) -> Buffer:
        """Return the positions of a mask's true items. ``length`` must be their number."""
        return self.primitive("nonzero", mask, length=length)

    def reduce(self, reducer: str, values: Buffer, offsets: Buffer) -> Buffer:
        """Return one value for each segment, of dtype `reduced_dtype`.

        - ``sum`` and ``prod`` go through the items in order.
        - ``min`` and ``max`` start from `identity`, and take an item only if it is strictly
          better: NaN never is.
        - ``argmin`` and ``argmax`` start from the first item, NaN or not, and go on likewise.
          They give a position within the segment, or -1 if it is empty.
        """
        return self.primitive("reduce", values, offsets, params=(reducer,))

    def argsort(self, values: Buffer, offsets: Buffer, descending: bool = False) -> Buffer:
        """Return positions in ``values`` that sort each segment stably, with NaN always first."""
        return self.primitive("argsort", values, offsets, params=(descending,))

    def searchsorted(self, table: Buffer, values: Buffer, side: str = "left") -> Buffer:
        """Return where each value would go in a sorted table of its dtype. NaN sorts last."""
        return self.primitive("searchsorted", table, values, params=(side,))

    def bincount(self, index: Buffer, weights: Buffer, length: Scalar) -> Buffer:
        """Return the weights summed by bin, in order, in their `sum_dtype`.

        Indexes out of range are skipped.
        """
        return self.primitive("bincount", index, weights, length=length)

    # Errors and opaque functions

    @abc.abstractmethod
    def check(self, value: Value, condition: Value, failure: Failure, *details: Value) -> Value:
        """Return ``value`` if the condition holds for every item; else the failure is raised.

        ``details`` are scalars, or buffers as long as the condition, for the failure's message.
        """

    @abc.abstractmethod
    def call(self, opaque: Opaque, *buffers: Buffer) -> Sequence[Buffer]:
        """Return the results of a host function."""

    # Across partitions. An eager array is one partition, which these defaults describe.

    def accumulate(self, index: Buffer, weights: Buffer, length: Scalar) -> Buffer:
        """Return a `bincount` over all partitions. ``length`` must be the same for each."""
        return self.bincount(index, weights, length)

    def fold(self, buffers: Sequence[Buffer], combine: Combine | None = None) -> Sequence[Buffer]:
        """Return each buffer joined over all partitions in order, then passed through ``combine``.

        ``combine`` returns buffers of the dtypes that it takes. It may be applied to any run of
        partitions first, and must change nothing when given a single partition's buffers.
        """
        return buffers

    def before(self, count: Scalar) -> Scalar:
        """Return the sum of an integer scalar over all earlier partitions."""
        return 0

    def together(self, first: Scalar, second: Scalar) -> bool:
        """Return whether two lengths belong to the same partitions of the same source."""
        return True

    def partitioned(self, length: Scalar) -> bool:
        """Return whether a length is that of one partition among several."""
        return False

    def chain(self, values: Sequence[Value]) -> Value:
        """Concatenate buffers across sources: all the partitions of one, then those of the next.

        Given the buffers' lengths instead, return the length of that result.
        """
        return self.concat(values) if np.ndim(values[0]) else sum(values)

    def paired(self, first: Scalar, second: Scalar) -> bool:
        """Return whether two lengths come from sources whose partitions can be matched one to one.

        Each partition of one may then `borrow` from the partition at the same position in the
        other.
        """
        return False

    def partition(self, length: Scalar) -> Scalar:
        """Return the number of the current partition, in the source of a `paired` length."""
        return 0

    def borrow(self, buffer: Buffer, length: Scalar) -> Buffer:
        """Make a buffer of a `paired` source available in the partitions of ``length``.

        Each partition gets the whole of the buffer's partition at the same position.
        """
        return buffer

    # Compositions that many algorithms use

    def gather(self, buffer: Buffer) -> Buffer:
        """Return a buffer joined over all partitions."""
        return self.fold([buffer])[0]

    def total(self, count: Scalar) -> Scalar:
        """Return the sum of an integer scalar over all partitions."""
        if not self.partitioned(count):
            return count
        return self.item(self.accumulate(self.zeros(1), self.full(1, count), 1), 0)

    def sum(self, values: Buffer) -> Scalar:
        """Return the sum of this partition's integers or booleans."""
        return self.item(self.cumulative_sum(values), self.length(values))

    def positions(self, mask: Buffer) -> Buffer:
        """Return the positions of a mask's true items."""
        return self.nonzero(mask, self.sum(mask))
