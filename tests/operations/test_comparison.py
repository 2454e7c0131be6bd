"""Comparing whole arrays, against Awkward."""

import itertools

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from tests.oracle import computed, partitioned, variants
from tests.samples import EVERY

RAGGED = ak.Array([[1.0, 2.0], [3.0, 4.0]])
ARRAYS = [
    RAGGED,
    RAGGED[:1],
    RAGGED + 1e-9,
    RAGGED + 1e-3,
    ak.to_regular(RAGGED),
    ak.values_astype(RAGGED, np.float32),
    ak.values_astype(RAGGED, np.int64),
    ak.with_parameter(RAGGED, "unit", "GeV"),
    *map(
        ak.Array,
        [
            [[1.0], [2.0, 3.0, 4.0]],
            [1.0, np.nan],
            [1.0, np.inf],
            [1.0, -np.inf],
            [1, None],
            [None, 1],
            [True, False],
            [1j, 2],
            ["a", "bc"],
            ["a", "bd"],
            [b"a", b"bc"],
            [{"x": 1, "y": [2]}],
            [{"y": [2], "x": 1}],
            [{"x": 1, "y": [3]}],
            [(1, [2])],
            [1, "a"],
            [1, "b"],
            [[], []],
            np.array([1, "NaT"], "M8[s]"),
            np.array([1, 2], "m8[s]"),
        ],
    ),
]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("array_equal", {}),
        ("array_equal", {"equal_nan": True, "dtype_exact": False, "check_parameters": False}),
        ("almost_equal", {}),
        ("almost_equal", {"rtol": 1e-2, "dtype_exact": False, "check_regular": False}),
    ],
)
def test_every_pair_compares_as_in_awkward(name, options):
    pairs = [(array, sr.from_awkward(array)) for array in ARRAYS]
    for (left, our_left), (right, our_right) in itertools.product(pairs, repeat=2):
        expected = getattr(ak, name)(left, right, **options)
        assert getattr(sr, name)(our_left, our_right, **options) == expected, (left, right)


@pytest.mark.parametrize("name", ["deep_missing", "missing_records", "mixed", "no_rows"])
def test_an_array_equals_itself_however_it_is_partitioned(name):
    every = variants(EVERY[name])
    for (left, compile), (right, _) in zip(every, every[1:] + every[:1], strict=True):
        assert computed(np.array_equal(left, right), compile)
        assert computed(sr.almost_equal(left, left), compile)


def test_lazy_arrays_that_differ_give_a_lazy_false():
    zeros = partitioned(ak.Array([0, 0, 0, 0]), 1, 3)
    for other in [0, 0, 0], [0] * 5, [0], [0, 0, 0, 1], [0.0] * 4, zeros[[True, False, True, True]]:
        for result in sr.array_equal(zeros, other), sr.almost_equal(other, zeros):
            assert not result.compute(scheduler="sync")


def test_the_order_of_variants_and_hidden_values_do_not_count():
    assert sr.array_equal(sr.Array([1, "a"]), sr.Array(["a", 1])[::-1])
    assert sr.array_equal(sr.mask([1, 2], [True, False]), sr.mask([1, 3], [True, False]))
    assert sr.almost_equal(sr.Array([1, "a"])[:1], [1])


def test_array_equal_may_overlook_regular_lists():
    table = np.array([[1, 2], [3, 4]])
    for check in (True, False):
        expected = ak.array_equal(table.tolist(), table, check_regular=check)
        assert sr.array_equal(table.tolist(), table, check_regular=check) == expected != check
