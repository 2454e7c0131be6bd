"""Padded programs give the interpreter's values, and NumPy's at the edges of arithmetic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serrate.backends.base import RunOptions
from serrate.backends.jax.support import computes
from serrate.backends.registry import backend_named
from serrate.ir.failure import CheckFailedError
from serrate.ir.functions import FLOAT, REDUCERS, UFUNCS, signature
from serrate.ir.opaque import Opaque
from serrate.ir.program import Program
from tests.ir.programs import (
    DTYPES,
    Inputs,
    RandomProgram,
    assert_same_bits,
    assert_same_results,
    edge_values,
    run,
    xp,
)

jax = pytest.importorskip("jax")

_EXACT = {"divide", "floor_divide", "remainder", "fmod", "sign", "rint", "sqrt", "copysign"}


def on_jax(outputs, bindings):
    running = backend_named("jax").start(Program(outputs), RunOptions())
    try:
        return [*running.feed(bindings, 1), *running.totals()]
    except CheckFailedError:
        return None


def flushed(values):
    """XLA takes subnormal numbers for zero."""
    if values.dtype.kind != "f":
        return values
    return np.where(np.abs(values) < np.finfo(values.dtype).tiny, np.copysign(0, values), values)


def assert_close(actual, expected, label=""):
    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.dtype.kind != "f":
        return assert_same_bits(actual, expected, label)
    assert actual.dtype == expected.dtype, label
    limits = np.finfo(expected.dtype)
    return np.testing.assert_allclose(
        actual, expected, rtol=64 * limits.eps, atol=limits.eps, err_msg=str(label)
    )


def assert_all_match(labelled, inputs, compare=assert_same_bits):
    outputs = list(labelled.values())
    results = zip(labelled, on_jax(outputs, inputs), run(outputs, inputs, "never"), strict=True)
    for label, actual, expected in results:
        compare(actual, expected, label)


def assert_random_program_matches(seed):
    program = RandomProgram(seed)
    inputs = {key: flushed(value)[()] for key, value in program.inputs.items()}
    actual, expected = on_jax(program.outputs, inputs), run(program.outputs, inputs, "never")
    assert (actual is None) == (expected is None)
    for position, pair in enumerate(zip(actual or (), expected or (), strict=True)):
        assert_close(*pair, label=position)


@settings(max_examples=2)
@given(st.integers(0, 2**32))
def test_random_programs(seed):
    assert_random_program_matches(seed)


@pytest.mark.parametrize("dtype", [np.dtype(code) for code in ["?", "i8", "u1", "f4"]], ids=str)
def test_every_ufunc_and_cast_on_every_pair_of_edge_values(dtype):
    inputs, values = Inputs(), flushed(edge_values(dtype))
    x = inputs.buffer(np.repeat(values, len(values)))
    y = inputs.buffer(np.tile(values, len(values)), x.length)
    outputs = {str(other): xp.astype(x, other) for other in DTYPES}
    for name, ufunc in UFUNCS.items():
        try:
            wanted = signature(name, (dtype,) * ufunc.nin)
        except TypeError:
            continue
        if wanted[0] == dtype and computes(name, wanted):
            outputs[name] = xp.map(name, *(x, y)[: ufunc.nin])

    def compare(actual, expected, name):
        exact = name in _EXACT
        (assert_same_bits if exact else assert_close)(flushed(actual), flushed(expected), name)

    # One kernel for each dtype of result compiles far sooner than one for each function.
    groups = {}
    for name, node in outputs.items():
        groups.setdefault(node.dtype, {})[name] = node
    joined = [xp.concat(list(group.values())) for group in groups.values()]
    results = zip(
        groups.values(), on_jax(joined, inputs), run(joined, inputs, "never"), strict=True
    )
    for group, *pair in results:
        for name, *parts in zip(group, *(np.split(x, len(group)) for x in pair), strict=True):
            compare(*parts, name)


def test_signed_and_unsigned_integers_compare_by_value():
    inputs = Inputs()
    x = inputs.buffer(np.array([-1, 5, 2**63 - 1]))
    y = inputs.buffer(np.array([2**64 - 1, 5, 2**63], np.uint64), x.length)
    assert on_jax([xp.less(x, y)], inputs)[0].tolist() == [True, False, True]


def test_arithmetic_with_scalars_is_not_regrouped():
    inputs = Inputs()
    x = inputs.buffer(np.arange(1000.0))
    outputs = {
        "by a constant": xp.divide(x, 49.0),
        "by an input": xp.divide(x, inputs.scalar(49.0)),
        "twice": xp.divide(xp.divide(x, 3.0), 7.0),
        "products": xp.multiply(xp.multiply(x, 0.1), 0.7),
        "sums": xp.add(xp.add(x, 0.1), 0.7),
    }
    assert_all_match(outputs, inputs)


@pytest.mark.parametrize(("dtype", "longest"), [("f4", 64), ("f8", 300), ("?", 9), ("u8", 65)])
def test_segments_of_every_size(dtype, longest):
    inputs, random = Inputs(), np.random.default_rng(2)
    counts = [*range(9), 0, 0, longest, *random.poisson(2, 200), 0]
    _, offsets, total = inputs.lists(counts)
    values = flushed(edge_values(np.dtype(dtype)))
    x = inputs.buffer(random.choice(values, sum(counts)), total)
    table = inputs.buffer(np.sort(random.choice(values, longest)))
    outputs = {reducer: xp.reduce(reducer, x, offsets) for reducer in REDUCERS}
    outputs |= {down: xp.argsort(x, offsets, down) for down in (False, True)}
    outputs |= {side: xp.searchsorted(table, x, side) for side in ("left", "right")}
    assert_all_match(outputs, inputs)


@pytest.mark.parametrize("dtype", ["c16", "g", "m8[s]"])
def test_dtypes_that_jax_lacks_run_on_the_host(dtype):
    inputs = Inputs()
    counts = inputs.buffer(np.arange(9))
    x = xp.astype(xp.add(counts, 1), dtype)
    doubled = xp.add(xp.take(x, xp.subtract(counts, 2)), xp.item(x, 3))
    outputs = [doubled, xp.add(xp.astype(xp.map("absolute", doubled), FLOAT), 1)]
    outputs.append(xp.accumulate(xp.zeros(x.length), x, 2))
    assert_same_results(on_jax(outputs, inputs), run(outputs, inputs, "never"))


def test_a_call_sees_no_padding_and_is_made_once():
    seen = []

    def evens(values):
        seen.append(values.tolist())
        return [values[::2]]

    inputs = Inputs()
    x = inputs.buffer(np.arange(5.0))
    (half,) = xp.call(Opaque("evens", evens, (FLOAT,), "rows"), xp.add(x, 1))
    results = on_jax([xp.multiply(half, 2), xp.concat([half, x])], inputs)
    assert [result.tolist() for result in results] == [[2, 6, 10], [1, 3, 5, 0, 1, 2, 3, 4]]
    assert seen == [[1, 2, 3, 4, 5]]
