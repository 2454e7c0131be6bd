"""Every primitive on every way of running it, against values worked out from its definition.

To test another nplike or backend, add it to `ENGINES`.
"""

import functools

import numpy as np
import pytest

from serrate.backends.base import RunOptions
from serrate.backends.registry import backend_named
from serrate.backends.tracer import TYPETRACER
from serrate.ir.failure import CheckFailedError
from serrate.ir.opaque import Opaque
from serrate.ir.program import Program
from tests.ir.programs import FAILURE, Inputs, assert_same_bits


def eagerly(name, function, arrays):
    backend = backend_named(name)
    result = function(backend.nplike, *map(backend.from_host, arrays))
    return backend.to_host(result) if np.ndim(result) else result


def traced(name, compile, function, arrays):
    inputs, lengths = Inputs(), {}
    for array in arrays:
        lengths.setdefault(len(array), inputs.scalar(len(array)))
    result = function(TYPETRACER, *(inputs.buffer(x, lengths[len(x)]) for x in arrays))
    run = backend_named(name).start(Program([result]), RunOptions(compile=compile))
    return [*run.feed(inputs, 1), *run.totals()][0]


ENGINES = {
    "numpy": functools.partial(eagerly, "numpy"),
    "numpy-interpreted": functools.partial(traced, "numpy", "never"),
    "numpy-fused": functools.partial(traced, "numpy", "always"),
    "jax": functools.partial(eagerly, "jax"),
    "jax-padded": functools.partial(traced, "jax", "always"),
    "cupy": functools.partial(eagerly, "cupy"),
    "cupy-fused": functools.partial(traced, "cupy", "always"),
}


@pytest.fixture(
    params=[pytest.param(x, marks=pytest.mark.gpu) if "cupy" in x else x for x in ENGINES]
)
def evaluate(request):
    if "cupy" in request.param:
        request.getfixturevalue("cupy")
    return lambda function, *arrays: ENGINES[request.param](function, list(map(np.asarray, arrays)))


nan, inf, SMALLEST = np.nan, np.inf, -(2**63)
NOTHING = np.zeros(0, np.int64)
VALUES, OFFSETS = [3.0, nan, 1.0, 1.0, nan, -0.0, 0.0, 2.0], [0, 4, 4, 7, 8]


def reducing(reducer):
    return lambda xp, values, offsets: xp.reduce(reducer, values, offsets)


def mapping(function):
    return lambda xp, *operands: xp.map(function, *operands)


CASES = {
    "constant": (lambda xp: xp.constant(np.array([1.5])), [], [1.5]),
    "arange": (lambda xp, x: xp.arange(xp.length(x)), [[7, 7, 7]], [0, 1, 2]),
    "full": (lambda xp: xp.full(2, np.float32(-0.0)), [], np.float32([-0.0, -0.0])),
    "weak scalar": (lambda xp, x: xp.add(x, 1), [np.int8([127])], np.int8([-128])),
    "promotion": (mapping("add"), [np.int32([1]), np.float32([0.5])], [1.5]),
    "floor_divide": (mapping("floor_divide"), [[-7, 7, SMALLEST], [2, 0, -1]], [-4, 0, SMALLEST]),
    "remainder": (mapping("remainder"), [[-7, 7, SMALLEST], [2, 0, -1]], [1, 0, 0]),
    "float remainder": (
        mapping("remainder"),
        [[-1.0, 9, 1, 4], [4.0, 4, 0, -2]],
        [3, 1, nan, -0.0],
    ),
    "shift": (mapping("right_shift"), [[-8, -8, 8], [1, 64, -1]], [-4, -1, 0]),
    "minimum": (mapping("minimum"), [[nan, 1, 2], [0, nan, 3]], [nan, nan, 2]),
    "negative power": (mapping("power"), [[2, 2], [-1, 10]], [1, 1024]),
    "where": (mapping("where"), [[True, False], [1, 2], [3, 4]], [1, 4]),
    "truncate": (lambda xp, x: xp.astype(x, "i8"), [[-1.9, nan, inf]], [-1, SMALLEST, SMALLEST]),
    "bitcast": (lambda xp, x: xp.bitcast(x, "i8"), [[-0.0]], [SMALLEST]),
    "take": (lambda xp, x, i: xp.take(x, i, 9), [[5, 6], [1, -1, 2, SMALLEST]], [6, 9, 9, 9]),
    "take from nothing": (lambda xp, x, i: xp.take(x, i), [NOTHING, [0, -1]], [0, 0]),
    "slice": (lambda xp, x: xp.slice(x, -1, 4), [[5, 6]], [0, 5, 6, 0]),
    "concat": (lambda xp, *parts: xp.concat(parts), [[1], NOTHING, [2, 3]], [1, 2, 3]),
    "scatter": (lambda xp, *a: xp.scatter(*a), [[1, 2], [1, -1, 2], [7, 8, 9]], [1, 7]),
    "item": (lambda xp, x: xp.item(x, 1), [[5, 6]], 6),
    "item outside": (lambda xp, x: xp.item(x, 2), [[5, 6]], 0),
    "cumulative_sum": (lambda xp, x: xp.cumulative_sum(x), [np.int8([100, 100])], [0, 100, 200]),
    "cumulative_sum of nothing": (lambda xp, x: xp.cumulative_sum(x), [NOTHING], [0]),
    "expand": (lambda xp, x: xp.expand(x, 8), [OFFSETS], [0, 0, 0, 0, 2, 2, 2, 3]),
    "nonzero": (lambda xp, x: xp.nonzero(x, 2), [[False, True, True, False]], [1, 2]),
    "sum": (reducing("sum"), [VALUES, OFFSETS], [nan, 0, nan, 2]),
    "sum in order": (reducing("sum"), [[1e16, *[1] * 20, -1e16], [0, 22]], [0.0]),
    "sum of booleans": (reducing("sum"), [[True, False, True], [0, 0, 3]], [0, 2]),
    "prod": (reducing("prod"), [np.int8([100, 3]), [0, 2, 2]], [300, 1]),
    "min": (reducing("min"), [VALUES, OFFSETS], [1, inf, -0.0, 2]),
    "max": (reducing("max"), [VALUES, OFFSETS], [3, -inf, -0.0, 2]),
    "argmin": (reducing("argmin"), [VALUES, OFFSETS], [2, -1, 0, 0]),
    "argmax": (reducing("argmax"), [[1, 5, 5], [0, 3, 3]], [1, -1]),
    "argsort": (lambda xp, *a: xp.argsort(*a), [VALUES, OFFSETS], [1, 2, 3, 0, 4, 5, 6, 7]),
    "descending": (
        lambda xp, *a: xp.argsort(*a, True),
        [VALUES, OFFSETS],
        [1, 0, 2, 3, 4, 5, 6, 7],
    ),
    "search left": (lambda xp, *a: xp.searchsorted(*a), [[1.0, 1, 2], [1, nan]], [0, 3]),
    "search right": (lambda xp, *a: xp.searchsorted(*a, "right"), [[1, 1, 2], [1, 0]], [2, 0]),
    "bincount": (lambda xp, *a: xp.bincount(*a, 2), [[1, -1, 2, 1], [1.0, 2, 4, 8]], [0.0, 9]),
    "accumulate": (lambda xp, *a: xp.accumulate(*a, 2), [[0, 0, 5], [True] * 3], [2, 0]),
    "check": (lambda xp, x: xp.check(x, xp.less(x, 3), FAILURE), [[1, 2]], [1, 2]),
    "call": (
        lambda xp, x: xp.call(Opaque("tail", lambda v: [v[1:]], (xp.dtype(x),), "rows"), x)[0],
        [[1, 2, 3]],
        [2, 3],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_primitive(evaluate, name):
    function, arrays, expected = CASES[name]
    assert_same_bits(evaluate(function, *arrays), expected)


def test_a_failed_check_raises(evaluate):
    with pytest.raises((FAILURE.kind, CheckFailedError)):
        evaluate(lambda xp, x: xp.check(x, xp.less(x, 3), FAILURE), [1, 3])
