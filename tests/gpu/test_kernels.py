"""CUDA kernels against the interpreter."""

import functools

import numpy as np
import pytest

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.cuda import submission
from serrate.backends.cuda.nplike import CUPY
from serrate.backends.cuda.support import LIBRARY_FUNCTIONS
from serrate.ir.functions import REDUCERS
from tests.gpu.helpers import assert_all_match, assert_close, run
from tests.gpu.programs import every_map, every_routine
from tests.ir import programs
from tests.ir.programs import DTYPES, Inputs, RandomProgram, assert_same_bits, edge_values, xp

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cupy")]

SHAPES = {
    "mixed": [*range(70), 0, 127, 128, 129, 513, 0, 9000, *[2, 0, 3] * 100, 0],
    "long": [1024, 5000, 0, 3, 4097],
    "none": [],
    "empty": [0, 0],
}


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_ufunc_and_cast_on_every_pair_of_edge_values(dtype):
    # Which zero fmin and fmax give for 0.0 and -0.0 varies within NumPy too.
    assert_all_match(*every_map(dtype), inexact={*LIBRARY_FUNCTIONS, "fmin", "fmax"})


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", [np.dtype(x) for x in ["?", "i1", "u8", "f4", "f8"]], ids=str)
def test_every_routine_on_segments_of_every_size(dtype, shape):
    assert_all_match(*every_routine(dtype, SHAPES[shape]))


def test_threads_stride_over_more_items_than_the_grid_holds(monkeypatch):
    monkeypatch.setattr(submission, "_MOST_BLOCKS", 2)
    assert_all_match(*every_routine(np.dtype("i4"), [*[1] * 5000, 20_000]))


@pytest.mark.parametrize("seed", range(24))
def test_random_programs(seed, monkeypatch):
    monkeypatch.setattr(programs, "edge_values", modest_values)
    program = RandomProgram(seed)
    actual = run(program.outputs, program.inputs)
    expected = programs.run(program.outputs, program.inputs, "never")
    assert (actual is None) == (expected is None)
    for position, pair in enumerate(zip(actual or (), expected or (), strict=True)):
        assert_close(*pair, label=position)


def modest_values(dtype, hostile=programs.edge_values):
    """Sums of the usual floats depend on their order in more than the last bits."""
    if dtype.kind == "f":
        return np.array([0, -0.0, 0.5, 1, -1.5, 2, 100, -300.25, np.inf, -np.inf, np.nan], dtype)
    return hostile(dtype)


def test_offsets_that_hold_anything_keep_kernels_inside_their_buffers():
    inputs, random = Inputs(), np.random.default_rng(0)
    values = inputs.buffer(random.normal(size=9000))
    wild = [*random.integers(-500, 12_000, 40), 2**63 - 1, -(2**63)]
    offsets = inputs.buffer(random.permutation(wild))
    # Outputs lie side by side in the arena, so a stray write would land in a fence.
    fences = [xp.full(1000, k) for k in range(5)]
    risky = [
        xp.argsort(values, offsets),
        xp.expand(offsets, 9000),
        xp.reduce("argmax", values, offsets),
        xp.nonzero(xp.greater(values, 0), 5),
    ]
    results = run([x for pair in zip(fences, [*risky, values], strict=True) for x in pair], inputs)
    assert [set(fence.tolist()) for fence in results[::2]] == [{k} for k in range(5)]


def test_float32_values_too_small_to_be_normal_are_not_taken_for_zero():
    inputs = Inputs()
    x = inputs.buffer(np.float32([1e-40, -1e-40, 0]))
    assert_all_match({"positive": xp.greater(x, 0), "wide": xp.astype(x, "f8")}, inputs)


def test_six_hundred_columns_in_one_expression():
    inputs, random = Inputs(), np.random.default_rng(0)
    rows = inputs.scalar(50)
    columns = [inputs.buffer(random.random(50) < 0.001, rows) for _ in range(600)]
    assert_all_match({"any": functools.reduce(xp.logical_or, columns)}, inputs)


@pytest.mark.parametrize("reducer", REDUCERS)
def test_an_eager_array_of_few_long_lists(reducer):
    values = np.random.default_rng(0).choice([-1.0, 1.0], 9000)
    values[[0, 7000, 8000]] = np.nan, 2, -2
    offsets = np.array([0, 5000, 5000, 9000])
    actual = CUPY.reduce(reducer, CUPY.constant(values), CUPY.constant(offsets))
    assert_same_bits(actual.get(), NUMPY.reduce(reducer, values, offsets))


@pytest.mark.parametrize("dtype", ["c16", "f2", "g", "m8[s]"])
def test_dtypes_that_kernels_lack_run_on_the_host(dtype):
    def function(xp, counts):
        x = xp.astype(xp.add(counts, 1), dtype)
        y = xp.add(xp.take(x, xp.subtract(counts, 2)), xp.item(x, 3))
        both = xp.concat([xp.slice(y, -1, 4), xp.full(1, xp.item(y, 5))])
        sums = xp.accumulate(xp.zeros(5), both, 2)
        return xp.add(xp.astype(xp.map("absolute", both), "f8"), 1), sums

    inputs, counts = Inputs(), np.arange(9)
    expected = function(NUMPY, counts)
    fused = run(function(xp, inputs.buffer(counts)), inputs)
    eager = function(CUPY, CUPY.constant(counts))
    for want, one, other in zip(expected, fused, eager, strict=True):
        assert_same_bits(one, want)
        assert_same_bits(other if isinstance(other, np.ndarray) else other.get(), want)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_scalars_reach_kernels_from_the_host_and_from_the_device(dtype):
    inputs, values = Inputs(), edge_values(dtype)
    x = inputs.buffer(values)
    outputs = {
        "host": xp.full(3, inputs.scalar(values[-2])),
        "device": xp.full(3, xp.item(x, len(values) - 2)),
    }
    assert_all_match(outputs, inputs)
