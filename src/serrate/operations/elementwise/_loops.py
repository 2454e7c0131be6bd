"""Running any ufunc on buffers: NumPy's as primitives, and others as opaque calls."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.algorithms.broadcast.broadcast import or_absent
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.times.units import map_exactly
from serrate.backends.nplike import Buffer, NumpyLike, Value
from serrate.execution.user_code.origin import is_library_ufunc
from serrate.ir.failure import Failure
from serrate.ir.functions import UFUNCS
from serrate.ir.opaque import Opaque, replay_items
from serrate.layouts.layout import Leaf

_NEGATIVE_POWER = Failure(
    ValueError,
    "cannot raise an integer to the negative power {}",
    "Convert the base to floating point first.",
)


def run_ufunc(
    ufunc: np.ufunc, operands: Sequence[Any], present: Present, options: Mapping[str, Any]
) -> Sequence[Buffer]:
    """Return a ufunc's results for leaves of one length and scalars."""
    values = list(operands)
    for position, operand in enumerate(operands):
        if isinstance(operand, Leaf):
            xp, values[position] = operand.xp, operand.data
    if UFUNCS.get(ufunc.__name__) is not ufunc and ufunc not in _TWO_RESULTS:
        return _opaque_call(xp, ufunc, operands, present, options)
    if options or ufunc in _TWO_RESULTS:
        values = _cast_for_loop(xp, ufunc, values, **options)
    if ufunc in _TWO_RESULTS:
        return _TWO_RESULTS[ufunc](xp, *values)
    result = map_exactly(xp, ufunc.__name__, values, present)
    if ufunc is np.power and xp.dtype(result).kind == "i":
        allowed = xp.greater_equal(values[1], 0)
        if isinstance(operands[1], Leaf):
            allowed = or_absent(xp, allowed, present)
        result = xp.check(result, allowed, _NEGATIVE_POWER, values[1])
    return [result]


def _cast_for_loop(
    xp: NumpyLike, ufunc: np.ufunc, values: Sequence[Value], dtype: Any = None, **casting: Any
) -> list[Value]:
    kinds: list[Any] = [
        type(x) if type(x) in (int, float, complex) else xp.dtype(x) for x in values
    ]
    wanted: Any = (None,) * ufunc.nin + (None if dtype is None else np.dtype(dtype),) * ufunc.nout
    loop = ufunc.resolve_dtypes((*kinds, *[None] * ufunc.nout), signature=wanted, **casting)
    return [xp.astype(x, needed) for x, needed in zip(values, loop, strict=False)]


def _divmod(xp: NumpyLike, x: Value, y: Value) -> Sequence[Buffer]:
    return xp.floor_divide(x, y), xp.remainder(x, y)


def _modf(xp: NumpyLike, x: Buffer) -> Sequence[Buffer]:
    whole = xp.map("trunc", x)
    fraction = xp.where(xp.map("isinf", x), 0, xp.subtract(x, whole))
    return xp.map("copysign", fraction, x), whole


def _frexp(xp: NumpyLike, x: Buffer) -> Sequence[Buffer]:
    limits = np.finfo(xp.dtype(x))
    # A subnormal number's bits hold no exponent until it is scaled up.
    lift = xp.where(xp.less(xp.map("absolute", x), limits.tiny), np.int32(limits.nmant), 0)
    bits = xp.bitcast(xp.map("ldexp", x, lift), f"i{limits.dtype.itemsize}")
    biased = xp.map("bitwise_and", xp.map("right_shift", bits, limits.nmant), 2**limits.nexp - 1)
    exponent = xp.subtract(xp.add(xp.astype(biased, np.int32), limits.minexp), lift)
    exponent = xp.where(xp.logical_and(xp.map("isfinite", x), x), exponent, 0)
    return xp.map("ldexp", x, xp.map("negative", exponent)), exponent


_TWO_RESULTS: dict[np.ufunc, Callable[..., Sequence[Buffer]]] = {
    np.divmod: _divmod,
    np.modf: _modf,
    np.frexp: _frexp,
}


def _opaque_call(
    xp: NumpyLike,
    ufunc: np.ufunc,
    operands: Sequence[Any],
    present: Present,
    options: Mapping[str, Any],
) -> Sequence[Buffer]:
    leaves = [x for x in operands if isinstance(x, Leaf)]
    scalars = [None if isinstance(x, Leaf) else x for x in operands]
    function = functools.partial(_on_present, ufunc, scalars, dict(options))
    # A call on no items finds the dtypes, and makes Numba compile a loop for them.
    empty = function(np.empty(0, bool), *[np.empty(0, leaf.dtype) for leaf in leaves])
    if any(result.dtype.kind not in "biufcmM" for result in empty):
        raise TypeError(
            f"the ufunc {ufunc.__name__} returns {empty[0].dtype}, not numbers\n"
            "Compile it with numba.vectorize, or run it through sr.map_partitions."
        )
    replay = None if is_library_ufunc(ufunc) else replay_items
    opaque = Opaque(ufunc.__name__, function, tuple(x.dtype for x in empty), replay=replay)
    mask = xp.full(leaves[0].length, True) if present is None else present
    return xp.call(opaque, mask, *[leaf.data for leaf in leaves])


def _on_present(
    ufunc: np.ufunc,
    scalars: Sequence[Any],
    options: Mapping[str, Any],
    present: NDArray[Any],
    *buffers: NDArray[Any],
) -> Sequence[NDArray[Any]]:
    """Call a ufunc on the items that are there. A None among ``scalars`` stands for a buffer."""
    everything = present.all()
    arrays = (buffer if everything else buffer[present] for buffer in buffers)
    returned = ufunc(*[next(arrays) if x is None else x for x in scalars], **options)
    results = returned if isinstance(returned, tuple) else (returned,)
    if everything:
        return results
    spread = [np.zeros(len(present), result.dtype) for result in results]
    for target, result in zip(spread, results, strict=True):
        target[present] = result
    return spread
