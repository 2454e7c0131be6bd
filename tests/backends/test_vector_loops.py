"""Loops run past their ends, a vector at a time. Nothing beyond an end may be read or counted."""

import ctypes
import mmap
import sys

import numpy as np
import pytest

from serrate.backends.cpu.llvm import jit
from serrate.backends.driver import _cached
from tests.ir.programs import FAILURE, Inputs, RandomProgram, assert_fused_matches, run, xp

LENGTHS = [0, 1, 7, 8, 9, 31, 32, 33, 63, 64, 65, 200]


@pytest.fixture(params=[32, 64], autouse=True)
def vector_bytes(request, monkeypatch):
    """Each width runs on any CPU, since LLVM splits the vectors that are too long for it."""
    monkeypatch.setattr(jit._compiler(), "vector_bytes", request.param)
    monkeypatch.setattr(jit, "_addresses", {})
    _cached.cache_clear()


@pytest.mark.parametrize("seed", range(3))
def test_random_programs(seed):
    program = RandomProgram(seed)
    assert_fused_matches(program.outputs, program.inputs)


@pytest.mark.parametrize("dtype", ["i1", "i8"])
def test_sums_and_checks_ignore_the_lanes_past_the_end(dtype):
    for length in LENGTHS:
        inputs = Inputs()
        x = inputs.buffer(np.ones(length, dtype))
        is_inside = xp.less(xp.arange(x.length), x.length)
        checked = xp.check(xp.check(x, xp.equal(x, 1), FAILURE), is_inside, FAILURE)
        counted = xp.accumulate(xp.zeros(x.length), xp.add(x, 2), 1)
        total, count = run([xp.sum(xp.add(checked, 1)), counted], inputs)
        assert (total, count.tolist()) == (2 * length, [3 * length])
        if length:
            inputs[1][-1] = 0
            assert run([checked], inputs) is None


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize("dtype", ["?", "f4", "i8"])
def test_an_input_is_not_read_past_its_end(dtype):
    pages = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.uint8)
    forbidden = ctypes.c_void_p(pages.ctypes.data + mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(forbidden, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    items = pages[: mmap.PAGESIZE].view(dtype)
    items[:] = np.arange(len(items)) % 3
    for length in LENGTHS[1:]:
        inputs = Inputs()
        x = inputs.buffer(items[-length:])
        later = xp.slice(x, 1, xp.subtract(x.length, 1))
        results = run([xp.logical_not(x), xp.logical_not(later)], inputs)
        assert [each.tolist() for each in results] == [
            (items[-length:][k:] == 0).tolist() for k in (0, 1)
        ]


@pytest.mark.parametrize("mean", [0.5, 3, 8, 40])
def test_flags_are_counted_in_short_and_long_lists(mean):
    random, inputs = np.random.default_rng(2), Inputs()
    counts = random.poisson(mean, 203)
    _, offsets, total = inputs.lists(counts)
    flags = random.random(counts.sum()) < 0.7
    node = inputs.buffer(flags, total)
    results = run([xp.reduce(name, node, offsets) for name in ("sum", "min", "max")], inputs)
    lists = np.split(flags, counts.cumsum()[:-1])
    for result, reduce in zip(results, (np.sum, np.all, np.any), strict=True):
        assert result.tolist() == [reduce(each) for each in lists]
