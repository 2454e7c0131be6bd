import awkward as ak
import numpy as np
import pytest

import serrate as sr
from tests.oracle import assert_agrees, assert_refuses, computed, variants
from tests.samples import NUMBERS, OTHERS


@pytest.mark.parametrize("name", NUMBERS)
def test_operators_and_ufuncs(name):
    def arithmetic(x):
        return (
            x + 1,
            2.5 * x,
            x / x,
            x // 2,
            x % 3,
            x**2,
            -x,
            abs(x),
            x > 2,
            np.hypot(x, np.tanh(x)),
        )

    assert_agrees(arithmetic, NUMBERS[name])


@pytest.mark.parametrize("name", ["ragged", "missing", "deep", "deep_missing", "ragged_regular"])
def test_shallower_arrays_stretch_over_lists(name):
    def stretched(x):
        return x * ak.local_index(x, 0), x - ak.max(x, axis=-1), x + ak.sum(x, -1, keepdims=True)

    assert_agrees(stretched, NUMBERS[name])


@pytest.mark.parametrize("shape", [(3,), (1, 3), (4, 1), (1,), ()])
def test_regular_arrays_broadcast_as_in_numpy(shape):
    other = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    assert_agrees(lambda x: (x + other, other * x), NUMBERS["regular"])


def test_python_scalars_promote_weakly_and_numpy_ones_do_not():
    assert_agrees(lambda x: (x * 2.0, x * np.float64(2), x + 1j), NUMBERS["float32"])
    small = ak.values_astype(ak.Array([0, 200]), np.uint8)
    assert_agrees(lambda x: x + 100, small)


def test_integers_compare_by_value_with_python_ints_that_they_cannot_hold():
    small = sr.Array(np.array([0, 200], np.uint8))
    assert ((small < 300) & (small > -1)).to_list() == [True, True]


def test_integer_division_by_zero_follows_numpy():
    assert_agrees(lambda x: (x // (x - 5), x % (x - 5)), NUMBERS["ragged"])


def test_strings_compare_whole():
    assert_agrees(lambda x: (x == "a", x != x[:, ::-1]), OTHERS["strings"])


@pytest.mark.parametrize("name", ["flat", "flat_missing", "ragged", "float32", "deep", "regular"])
def test_where(name):
    assert_agrees(lambda x: (ak.where(x > 2, x, 0.5), np.where(x > 2, 1, -x)), NUMBERS[name])


def test_where_chooses_whole_lists():
    assert_agrees(lambda x: ak.where(ak.num(x) > 1, x[:, :1], x), NUMBERS["ragged"])


def test_where_leaves_a_missing_list_missing():
    values = sr.Array([[1, 3], None])
    assert sr.where(values > 2, values, 0).to_list() == [[0, 3], None]


def test_positions_of_a_flat_condition():
    assert_agrees(lambda x: ak.where(x > 2), NUMBERS["flat"])


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (lambda x: x.x + x.x[:, :1], "a list of 2 items with one of 1"),
        (lambda x: x + 1, "Select a field"),
        (lambda x: x.x ** (x.x - 2), "negative power -1"),
    ],
)
def test_what_awkward_refuses(bad, message):
    assert_refuses(bad, OTHERS["records"], ValueError, message)


@pytest.mark.parametrize("invert", [False, True])
def test_isin_among_strings(invert):
    words = sr.from_awkward([["a", "b"], [], [None, "c"]], npartitions=2)
    found = np.isin(words, ["a", "c"], invert=invert).compute()
    assert found.to_list() == [[not invert, invert], [], [None, not invert]]


def test_rows_line_up_with_the_last_of_several_regular_axes():
    data = ak.to_regular(np.arange(9).reshape(3, 3, 1).tolist(), axis=None)
    assert_agrees(lambda x: x - ak.local_index(x, 0), data)


def test_a_scalar_condition_acts_as_the_same_flag_for_every_row():
    rows = ak.Array([[1, 2], [], [0]])
    for flag in (True, False):
        expected = ak.where([flag] * 3, rows, 1).to_list()
        assert sr.where(flag, sr.from_awkward(rows), 1).to_list() == expected


def test_where_keeps_a_list_whose_unchosen_list_is_missing():
    data = {"c": [[True, False], [False, True]], "x": [[1, 2], None], "y": [[5, 6], [7, 8]]}
    assert_agrees(lambda a: ak.where(a.c, a.x, a.y), data)
    for a, compile in variants(ak.Array({"c": [[False], None, []], "x": [None, [1], None]})):
        assert computed(sr.where(a.c, a.x, 0), compile).to_list() == [[0], None, []]


def test_where_finds_positions_along_every_axis():
    assert_agrees(lambda x: ak.where(x > 4), np.array([[5, 0, 8], [1, 9, 2], [0, 0, 7]]))
