import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serrate.backends.cpu.ufunc_loops import inner_loop
from serrate.ir.functions import FLOAT, REDUCERS
from serrate.ir.opaque import Opaque
from tests.ir.programs import (
    DTYPES,
    Inputs,
    RandomProgram,
    assert_fused_matches,
    assert_same_bits,
    edge_values,
    maps_of_pairs,
    run,
    xp,
)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32))
def test_random_programs(seed):
    program = RandomProgram(seed)
    assert_fused_matches(program.outputs, program.inputs)


def assert_all_match(labelled, inputs):
    outputs = list(labelled.values())
    results = zip(labelled, run(outputs, inputs), run(outputs, inputs, "never"), strict=True)
    for label, fused, interpreted in results:
        assert_same_bits(fused, interpreted, label)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_ufunc_and_cast_on_every_pair_of_edge_values(dtype):
    outputs, _, inputs = maps_of_pairs(edge_values(dtype))
    assert_all_match(outputs, inputs)


@pytest.mark.parametrize("dtype", [np.dtype(code) for code in ["i1", "i8", "u4", "f4"]], ids=str)
def test_dividing_by_a_constant(dtype):
    inputs = Inputs()
    x = inputs.buffer(edge_values(dtype))
    divisors = np.array([0, -1, 2, -3]).astype(dtype)
    pairs = itertools.product(["floor_divide", "remainder", "power"], divisors)
    assert_all_match({(name, y): xp.map(name, x, y) for name, y in pairs}, inputs)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_wrapping_angles_and_numpy_loops_on_ordinary_values(dtype):
    inputs = Inputs()
    x = inputs.buffer(np.random.default_rng(1).normal(0, 7, 5000).astype(dtype))
    outputs = {name: xp.map(name, x) for name in ("sin", "sinh", "exp", "log", "arcsinh")}
    assert_all_match({**outputs, "wrap": xp.remainder(x, 2 * np.pi)}, inputs)


def test_signed_and_unsigned_integers_compare_by_value():
    inputs = Inputs()
    x = inputs.buffer(np.array([-1, 5, 2**63 - 1]))
    y = inputs.buffer(np.array([2**64 - 1, 5, 2**63], np.uint64), x.length)
    assert run([xp.less(x, y)], inputs)[0].tolist() == [True, False, True]


@pytest.mark.parametrize(
    "dtype", [np.dtype(code) for code in ["?", "i1", "i8", "u8", "f4", "f8"]], ids=str
)
def test_segments_of_every_size(dtype):
    inputs, random = Inputs(), np.random.default_rng(2)
    counts = [*range(70), 0, 0, 1000, *random.poisson(2, 200), 0]
    _, offsets, total = inputs.lists(counts)
    x = inputs.buffer(random.choice(edge_values(dtype), sum(counts)), total)
    table = inputs.buffer(np.sort(random.choice(edge_values(dtype), 23)))
    outputs = {reducer: xp.reduce(reducer, x, offsets) for reducer in REDUCERS}
    outputs |= {down: xp.argsort(x, offsets, down) for down in (False, True)}
    outputs |= {side: xp.searchsorted(table, x, side) for side in ("left", "right")}
    assert_all_match({**outputs, "parents": xp.expand(offsets, total)}, inputs)


@pytest.mark.parametrize("share", [0, 0.03, 0.5, 0.97, 1])
def test_sparse_and_dense_masks(share):
    inputs, counts = Inputs(), [*range(70), 500, 3, 0, 5]
    _, offsets, total = inputs.lists(counts)
    mask = inputs.buffer(np.random.default_rng(3).random(sum(counts)) < share, total)
    outputs = {reducer: xp.reduce(reducer, mask, offsets) for reducer in ("sum", "min", "max")}
    assert_all_match({**outputs, "positions": xp.positions(mask)}, inputs)


@pytest.mark.parametrize("dtype", ["c8", "c16", "f2", "g", "m8[s]"])
def test_dtypes_that_kernels_lack_run_in_numpy(dtype):
    inputs = Inputs()
    counts = inputs.buffer(np.arange(9))
    x = xp.astype(xp.add(counts, 1), dtype)
    doubled = xp.add(xp.take(x, xp.subtract(counts, 2)), xp.item(x, 3))
    outputs = [doubled, xp.add(xp.astype(xp.map("absolute", doubled), FLOAT), 1)]
    assert_fused_matches([*outputs, xp.accumulate(xp.zeros(x.length), x, 2)], inputs)


def test_calls_get_buffers_that_they_may_keep():
    kept = []

    def evens(values):
        kept.append(values)
        return [values[::2], values]

    inputs = Inputs()
    x = inputs.buffer(np.arange(5.0))
    half, whole = xp.call(Opaque("evens", evens, (FLOAT, FLOAT), "rows"), xp.add(x, 1))
    results = run([xp.multiply(half, 2), xp.multiply(x, 7), xp.add(whole, 1)], inputs)
    assert [r.tolist() for r in results] == [[2, 6, 10], [0, 7, 14, 21, 28], [2, 3, 4, 5, 6]]
    assert [values.tolist() for values in kept] == [[1, 2, 3, 4, 5]]


def test_numpy_inner_loops_are_found():
    single = np.dtype("f4")
    assert inner_loop("sin", (single, single)) is not None
    assert inner_loop("arctan2", (FLOAT, FLOAT, FLOAT)) is not None
    assert inner_loop("sin", (single, FLOAT)) is None
