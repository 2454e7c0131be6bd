import awkward as ak
import dask
import numpy as np
import pytest

import serrate as sr
from tests.oracle import assert_same, computed, partitioned, variants

nan = float("nan")


def assert_gives(function, data, expected):
    for x, compile in variants(ak.Array(data)):
        assert_same(computed(function(x), compile), expected, rel=0)


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [
        *[(dtype, (6,)) for dtype in ("bool", "int8", "uint8", "float32")],
        *[("int8", (2, 3, 2)), ("complex128", (4, 3)), ("m8[s]", (4, 3))],
    ],
)
def test_rectangular_arrays_agree_with_numpy(dtype, shape):
    data = (np.arange(np.prod(shape)) * 37 % 101).reshape(shape).astype(dtype)

    def sums(x):
        each = [np.cumulative_sum(x, axis=k, include_initial=k != 1) for k in range(x.ndim)]
        return [*each, np.cumsum(x), np.add.accumulate(x)]

    assert_gives(sums, data, sums(data))


@pytest.mark.parametrize(
    ("axis", "expected"),
    [
        (0, [[1, None, 3], None, [], [5, 5], [11]]),
        (1, [[1, None, 4], None, [], [4, 9], [6]]),
        (None, [1, None, 4, 8, 13, 19]),
    ],
)
@pytest.mark.parametrize("scale", [1, 0.5])
def test_ragged_lists_with_missing_values(axis, expected, scale):
    data = [[1, None, 3], None, [], [4, 5], [6]]
    assert_gives(lambda x: np.cumsum(x * scale, axis), data, ak.Array(expected) * scale)


def test_missing_regular_lists_stay_regular():
    def masked(rows):
        return ak.mask(ak.to_regular(rows), [True, False, True])

    data, expected = masked([[1, 2], [7, 7], [3, 4]]), masked([[1, 2], [0, 0], [4, 6]])
    assert_gives(lambda x: np.cumsum(x, axis=0), data, expected)


def test_a_list_is_untouched_by_those_before_it():
    data = [[1e300, 1.0], [nan, 1.0], [np.inf], [], [0.1, 0.2]]
    expected = ak.Array([[1e300, 1e300], [nan, nan], [np.inf], [], [0.1, 0.1 + 0.2]])
    assert_gives(lambda x: np.cumsum(x, axis=1), data, expected)


def test_include_initial_and_dtype():
    expected = ak.values_astype([[0, 100, -56], [0], None], np.int8)
    options = {"dtype": np.int8, "include_initial": True}
    assert_gives(lambda x: sr.cumulative_sum(x, 1, **options), [[100, 100], [], None], expected)


def test_many_tiles_and_partitions():
    rng = np.random.default_rng(2)
    counts = rng.integers(0, 9, 60_000)
    lists = ak.unflatten(rng.integers(-9, 9, counts.sum()), counts)
    x = partitioned(lists, 5, 41_000)
    with dask.config.set({"serrate.compile": "always"}):
        flat, exact, inexact = sr.compute(np.cumsum(x), np.cumsum(x, 1), np.cumsum(x / 2, 1))
    expected = np.cumsum(ak.to_numpy(ak.flatten(lists)))
    np.testing.assert_array_equal(np.asarray(flat), expected)
    earlier = np.repeat(np.append(0, expected)[np.cumsum(counts) - counts], counts)
    np.testing.assert_array_equal(np.asarray(sr.flatten(exact)), expected - earlier)
    np.testing.assert_array_equal(np.asarray(sr.flatten(inexact)), (expected - earlier) / 2)


def test_nested_lists_need_an_axis():
    with pytest.raises(ValueError, match="needs an axis"):
        sr.cumulative_sum([[1], [2]])


@pytest.mark.parametrize("dtype", ["float32", "complex128", "m8[s]"])
def test_flat_values_keep_their_partitions(dtype):
    values = np.arange(40).astype(dtype)
    values[33] = "nan" if dtype != "m8[s]" else "NaT"
    halves = partitioned(values[:20], 0, 3, 3, 11), partitioned(values[20:], 9)
    sums = sr.cumulative_sum(sr.concatenate(halves))
    assert sums.npartitions == 7
    np.testing.assert_array_equal(np.asarray(sums.compute()), np.cumsum(values))


@pytest.mark.parametrize("dtype", ["uint64", "int64"])
def test_sums_may_pass_the_range_of_int64_between_tiles(dtype):
    values = np.full(60_000, 2**48 + 1, dtype)
    with dask.config.set({"serrate.compile": "always"}):
        sums = sr.cumulative_sum(partitioned(values, 50_000)).compute()
    np.testing.assert_array_equal(np.asarray(sums), np.cumsum(values))
