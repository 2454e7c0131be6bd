import itertools
import math

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate.ir.program import walk
from tests.oracle import assert_same_values, computed, partitioned, variants

LISTS = [[3.5, None, 1.0, 2.0, 9.25], [], None, [4.0, 6.5], [None], [7.0, -1.0, 0.5]]
BLOCK = np.random.default_rng(1).normal(size=(7, 3, 4))


def of_present(values, q):
    present = [x for x in values if x is not None]
    return float(np.quantile(present, q)) if present else math.nan


def test_quantiles_skip_missing_values_along_each_axis():
    rows = [row for row in LISTS if row is not None]
    expected = {
        1: [None if row is None else of_present(row, 0.3) for row in LISTS],
        0: [of_present(column, 0.3) for column in itertools.zip_longest(*rows)],
        None: of_present(itertools.chain(*rows), 0.3),
    }
    for array, compile in variants(ak.Array(LISTS)):
        results = computed({axis: sr.quantile(array, 0.3, axis) for axis in expected}, compile)
        for axis, values in expected.items():
            assert_same_values(results[axis], values, rel=0)


@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 2), (1, 2)], ids=str)
def test_rectangular_arrays_give_numpys_very_bits(axis):
    for function in (
        lambda x: np.median(x, axis),
        lambda x: np.quantile(x, 0.7, axis, keepdims=True),
        lambda x: np.percentile(x, [0, 12.5, 61, 100], axis=axis),
    ):
        for array in sr.Array(BLOCK), partitioned(ak.from_numpy(BLOCK), 0, 2):
            assert np.array_equal(computed(function(array), "never"), function(BLOCK))


@pytest.mark.parametrize("method", ["linear", "midpoint", "lower", "higher", "nearest"])
@pytest.mark.parametrize("dtype", ["int16", "float32", "timedelta64[s]", "datetime64[ns]"])
def test_methods_and_dtypes_are_numpys(method, dtype):
    values = np.array([[5, -3, 12, 8], [0, 7, 7, -20]]).astype(dtype)
    for q in 0.0, 0.25, 0.5, 1.0:
        ours = np.asarray(sr.quantile(values, q, axis=1, method=method))
        expected = np.quantile(values, q, axis=1, method=method)
        assert ours.dtype == expected.dtype
        assert np.array_equal(ours, expected)


def test_large_integers_and_times_stay_exact():
    large = [2**62 + 1, 2**62 + 5, 2**62 + 3, 2**62 + 7]
    assert sr.quantile(large, 0.5, method="lower") == 2**62 + 3
    assert sr.median(np.array(large).view("M8[ns]")) == np.datetime64(2**62 + 4, "ns")
    assert sr.median(np.array([-(2**62) - 2, 2**62 + 4]).view("M8[ns]")) == np.datetime64(1, "ns")
    durations = np.array([[-4, -1], [1, 4]], "m8[s]")
    assert np.array_equal(sr.median(durations, axis=1), np.median(durations, axis=1))


def test_nan_is_the_result_unless_it_is_skipped():
    values = np.array([[1.0, np.nan, 4.0], [2.0, 3.0, 9.0]])
    lazy = sr.Array(values).repartition(2)
    for function, axis in itertools.product((np.median, np.nanmedian), (None, 0, 1)):
        ours = computed(function(lazy, axis), "never")
        assert np.array_equal(ours, function(values, axis), equal_nan=True)
    assert np.isnat(sr.median(np.array(["2020", "NaT", "2021"], "M8[s]")))


def test_infinite_and_huge_neighbours():
    lists = sr.Array(
        [[1, np.inf], [np.inf, np.inf], [-np.inf, 1], [-1e308, 1e308], [1e308, 1.5e308]]
    )
    assert sr.median(lists, axis=1).to_list() == [np.inf, np.inf, -np.inf, 0, 1.25e308]
    assert sr.quantile(lists, 0.5, axis=1).to_list() == [np.inf, np.inf, -np.inf, 0, 1.25e308]
    assert sr.quantile(lists, 0, axis=1).to_list() == sr.min(lists, axis=1).to_list()


def test_no_values():
    lazy = sr.Array([[1, 2], []]).repartition(2)
    assert math.isnan(computed(sr.median(lazy[lazy > 5])))
    assert computed(sr.median(lazy[lazy > 5], mask_identity=True)) is None
    assert computed(sr.median(lazy[lazy > 5], axis=0)).to_list() == []
    assert computed(sr.quantile(lazy, 0.5, axis=1, method="higher")).to_list() == [2, None]
    assert math.isnan(sr.median([]))


def test_quantiles_of_each_list_share_one_sort_and_stay_partitioned():
    lazy = partitioned(ak.Array(LISTS), 3)
    spread = sr.quantile(lazy, 0.75, axis=1) - sr.quantile(lazy, 0.25, axis=1)
    ratio = spread / sr.median(lazy, axis=1)
    assert [node.op for node in walk(ratio._request().outputs)].count("argsort") == 1
    assert ratio.npartitions == 2


def test_numpys_other_methods_need_values():
    assert np.quantile(sr.Array([1, 2, 4]), 0.3, method="hazen") == pytest.approx(1.4)
    with pytest.raises(NotImplementedError, match="lazy"):
        np.quantile(sr.Array([1, 2, 4]).repartition(2), 0.3, method="hazen")


@pytest.mark.parametrize(
    ("call", "kind", "match"),
    [
        (lambda: sr.quantile([1, 2], 50), ValueError, "from 0 to 1"),
        (lambda: sr.quantile([1, 2], np.nan), ValueError, "from 0 to 1"),
        (lambda: sr.quantile([1, 2], 0.5, method="mean"), ValueError, "'nearest'"),
        (lambda: sr.median([1j]), TypeError, "no order"),
        (lambda: sr.median(["a"]), TypeError, "field of numbers"),
    ],
)
def test_refusals(call, kind, match):
    with pytest.raises(kind, match=match):
        call()
