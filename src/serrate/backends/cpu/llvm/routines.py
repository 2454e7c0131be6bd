"""The kernels for primitives that are neither elementwise nor by segment."""

from __future__ import annotations

from collections.abc import Callable

from serrate.backends.cpu.llvm.emitter import POINTER, VECTOR_LOOP, Value, Variable
from serrate.backends.cpu.llvm.frame import StepFunction
from serrate.backends.cpu.llvm.kernel import Signature, routine
from serrate.backends.cpu.llvm.maps import cast
from serrate.ir.functions import BOOL, INDEX, DType


@routine("cumulative_sum")
def cumulative_sum(code: StepFunction, signature: Signature) -> None:
    """Write zero, then the running sums."""
    (dtype,), wide, _ = signature
    result, values = code.data(0, wide), code.data(1, dtype)
    # Start from -0.0, since 0.0 + -0.0 would lose the sign of a first item.
    total = Variable(code.lift(-0.0, wide))
    result[0] = 0
    with code.count(0, code.length(1).at_most(code.length(0) - 1)) as i:
        total.value += cast(values[i], wide)
        result[i + 1] = total.value


@routine("nonzero")
def nonzero(code: StepFunction, _: Signature) -> None:
    """Write the positions of the true items, eight at a time, without a branch.

    A table gives the set bits of each group of eight flags. All eight results are written, but the
    output advances only by the number that are true, so the next group overwrites the rest.
    """
    result, room, mask = code.data(0), code.length(0), code.data(1, BOOL)
    found = Variable(code.lift(0))
    table = code.table(b"".join(_set_bits(byte).ljust(8, b"\0") for byte in range(256)))
    length = code.length(1)
    with code.count(0, length & -8, 8) as first:
        bits = (mask + first).load(8).bits()
        places = cast((table + bits * 8).load(8), INDEX)
        result[found.value.at_most(room)] = first.spread(8) + places
        found.value += bits.intrinsic("ctpop")
    with code.count(length & -8, length) as i:
        result[found.value.at_most(room)] = i
        found.value += cast(mask[i], INDEX)
    with code.count(found.value, room) as i:
        result[i] = 0


def _set_bits(byte: int) -> bytes:
    return bytes(k for k in range(8) if byte >> k & 1)


@routine("concat")
def concat(code: StepFunction, signature: Signature) -> None:
    """Copy buffers end to end."""
    dtype, count = signature.result, len(signature.dtypes)
    result, room = code.data(0, dtype), code.length(0)
    filled = Variable(code.lift(0))
    with code.count(1, count + 1) as argument:
        length = code.length(argument).at_most(room - filled.value)
        (result + filled.value).copy_from(code.data(argument, dtype), length)
        filled.value += length


@routine("scatter")
def scatter(code: StepFunction, signature: Signature) -> None:
    """Copy the base, then overwrite it."""
    dtype = signature.result
    result, room, spare = code.data(0, dtype), code.length(0), code.local(dtype)
    index, values = code.data(2), code.data(3, dtype)
    result.copy_from(code.data(1, dtype), room.at_most(code.length(1)))
    with code.count(0, code.length(2).at_most(code.length(3))) as i:
        (result + index[i]).where(index[i].below(room), spare)[0] = values[i]


@routine("searchsorted")
def searchsorted(code: StepFunction, signature: Signature) -> None:
    """Bisect in the same number of rounds for every value, so that no branch mispredicts."""
    (dtype, _), _, (side,) = signature
    result, table, values = code.data(0), code.data(1, dtype), code.data(2, dtype)
    size = code.length(1)

    def less(x: Value, y: Value) -> Value:
        return (x < y) | (y.differs(y) & x.equals(x))

    with code.count(0, code.length(0).at_most(code.length(2))) as i:
        value, low, left = values[i], Variable(code.lift(0)), Variable(size)
        with code.repeat(lambda: left.value > 0):
            half = (left.value + 1) >> 1
            entry = table[low.value + half - 1]
            goes_after = less(entry, value) if side == "left" else ~less(value, entry)
            low.value += goes_after.select(half, 0)
            left.value -= half
        result[i] = low.value


def clear(code: StepFunction, dtype: DType) -> None:
    """Fill a buffer with zeros."""
    result = code.data(0, dtype)
    with code.count(0, code.length(0), hint=VECTOR_LOOP) as i:
        result[i] = 0


def float_remainder(code: StepFunction, dtype: DType, scalars: tuple[bool, bool]) -> None:
    """Compute ``x % y``. Wrapping an angle has ``|x| < 2 y``, where one subtraction is exact."""
    result, length = code.data(0, dtype), code.length(0)
    dividend, divisor = _reader(code, 1, dtype, scalars[0]), _reader(code, 2, dtype, scalars[1])

    def is_near(x: Value, y: Value) -> Value:
        return x.intrinsic("fabs") < y + y

    def signed_as(y: Value, rest: Value) -> Value:
        wrapped = ((y < 0) ^ (rest < 0)).select(rest + y, rest)
        return rest.equals(0).select(rest.intrinsic("copysign", y), wrapped)

    all_near = Variable(code.lift(True, BOOL))
    with code.count(0, length, hint=VECTOR_LOOP) as i:
        x, y = dividend(i), divisor(i)
        rest = (x.intrinsic("fabs") < y).select(x, x - y.intrinsic("copysign", x))
        result[i] = signed_as(y, rest)
        all_near.value &= is_near(x, y)
    with code.when(~all_near.value), code.count(0, length) as i:
        x, y = dividend(i), divisor(i)
        with code.when(~is_near(x, y)):
            result[i] = signed_as(y, x % y)


def ufunc(code: StepFunction, operands: int) -> None:
    """Call one of NumPy's inner loops.

    The arguments are the result, the inputs, the stride of each input and of the result, then the
    loop's address and its private data.
    """
    pointers, length = code.local(POINTER, operands), code.local(INDEX)
    for position in range(operands):
        pointers[position] = code.data((position + 1) % operands).pointer
    length[0] = code.length(0)
    loop, data = (code.arguments[2 * operands + k].convert("inttoptr", POINTER) for k in (0, 1))
    strides = code.arguments + operands
    with code.when(length[0] > 0):
        code.call(loop.name, None, [pointers.pointer, length.pointer, strides.pointer, data])


def _reader(
    code: StepFunction, argument: int, dtype: DType, scalar: bool
) -> Callable[[Value], Value]:
    data = code.data(argument, dtype)
    if scalar:
        value = data[0]
        return lambda _: value
    return data.__getitem__
