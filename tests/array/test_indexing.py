import awkward as ak
import numpy as np
import pytest

import serrate as sr
from tests.oracle import assert_agrees, assert_refuses, computed, variants
from tests.samples import EVERY, NUMBERS, OTHERS

NESTED = ["ragged", "missing", "deep_missing", "regular", "missing_records", "strings", "mixed"]
SLICES = [np.s_[1:], np.s_[:-1], np.s_[::2], np.s_[::-1], np.s_[-2:0:-2], np.s_[9:], np.s_[-9:9:3]]


@pytest.mark.parametrize("name", ["flat", *NESTED])
def test_rows(name):
    picks = [0, 1, -1, [2, 0, 2], [0, None], [], np.array([[0, 1], [2, 0]])]
    assert_agrees(lambda x: [x[where] for where in [*SLICES, *picks]], EVERY[name])


@pytest.mark.parametrize("name", NESTED)
def test_inside_lists(name):
    def indexed(x):
        filled = x[ak.fill_none(ak.num(x), 1) > 0]
        sliced = [x[:, where] for where in SLICES]
        return sliced, x[..., :1], x[:, np.newaxis], filled[:, 0], filled[:, [-1, 0]]

    assert_agrees(indexed, EVERY[name])


@pytest.mark.parametrize("name", ["flat", "flat_missing", "ragged", "missing", "deep_missing"])
def test_by_a_mask_of_the_same_shape(name):
    assert_agrees(lambda x: x[x > 2], NUMBERS[name])


@pytest.mark.parametrize("name", ["ragged", "missing", "deep", "regular"])
def test_by_ragged_positions(name):
    assert_agrees(lambda x: x[ak.argmax(x, axis=-1, keepdims=True)], NUMBERS[name])


def test_as_numpy_does():
    cube = np.arange(60).reshape(5, 4, 3)
    wheres = [
        np.s_[[0, 2], [1, 3]],
        np.s_[:, [0, 3], [2, 1]],
        np.s_[1, :, 2],
        np.s_[..., [True, False, True]],
        np.s_[[4], [0, 1], -1],
        np.s_[:, np.array([[0], [1]]), np.array([[2, 0]])],
        cube[:, :, 0] % 2 == 0,
    ]
    for ours, compile in variants(ak.Array(cube)):
        for where in wheres:
            assert computed(ours[where], compile).to_list() == cube[where].tolist()


def test_fields_commute_with_positions():
    assert_agrees(lambda x: (x["x", 0], x[0, 1, "y"], x[2, 0], x[:, :1, ["y"]]), OTHERS["records"])


@pytest.mark.parametrize(
    "where", [5, -6, [0, 5], np.s_[:, 0], np.s_[:, :, 0], "x", [[3], [], [], [], []], [[0]]]
)
def test_out_of_range(where):
    assert_refuses(lambda x: x[where], NUMBERS["ragged"], IndexError)


def test_a_mask_made_for_other_lists_is_refused():
    assert_refuses(lambda x: x[:, 1:][x > -9], NUMBERS["ragged"], IndexError, "made for 3")


def test_a_float_is_no_index():
    assert_refuses(lambda x: x[1.5], NUMBERS["ragged"], TypeError)


def test_a_new_axis_broadcasts_against_all_the_rows():
    assert_agrees(lambda x: (x[:, np.newaxis] - x, x[np.newaxis]), NUMBERS["flat"])


def test_a_lazy_bound_that_is_none_leaves_the_slice_open():
    def sliced(x):
        none = ak.max(x[x > 99])
        return x[:none], x[none::2], x[none:none:-1], x[:, none:], x[:, 1:none:-1]

    assert_agrees(sliced, NUMBERS["ragged"])


@pytest.mark.parametrize("data", [[[[], []]], [[[]], None]])
def test_picking_from_lists_of_unknown_type_is_out_of_range(data):
    assert_refuses(lambda x: x[:, :, 0], data, IndexError, "out of range")


def test_a_row_that_may_be_missing_takes_any_index():
    data = [[[1, 2], None], None]
    assert_agrees(lambda x: (x[0][[[0], None]], x[0][np.newaxis], x[0][0][1], x[0][1]), data)
    assert_refuses(lambda x: x[1][0], data, TypeError, "None")


def test_an_index_into_constant_zeros_is_still_checked():
    assert_refuses(lambda x: ak.zeros_like(x)[:, 0], NUMBERS["ragged"], IndexError)


HITS = [[[10, 11, 12], [13]], None, [[20, 21], [22, 23]], [[30, 31], [32]]]


@pytest.mark.parametrize(
    ("function", "data"),
    [
        (lambda x: x[:, ak.Array([[1, 0], [0]])], HITS),
        (lambda x: x[2:, ak.Array([[-1], []])], HITS),
        (lambda x: x[::2][:1, ak.Array([[True, False, True], [False]])], HITS),
        (lambda x: x[:, ak.Array([[0], [0]]), 1:], [[[[1, 2]], [[3]]], [[[4]], [[5], [6]]]]),
        (lambda x: x[0, [2, 0]], [{"lo": [1, 2, 3], "hi": [7, 8, 9]}, {"lo": [], "hi": []}]),
        (lambda x: x[:, -1, [1, 0]], [[{"a": [1, 2]}], [{"a": []}, {"a": [3, 4, 5]}]]),
        (lambda x: x[:, 0, [1, 0]], [[[10, 11], None], [None, [22]]]),
        (lambda x: x[:, [0, 1]], ["abc", "de"]),
    ],
)
def test_an_index_array_after_other_parts(function, data):
    assert_agrees(function, data)


def test_a_ragged_index_after_a_slice_must_fit_every_list():
    with pytest.raises(IndexError, match="2 items with an index made for 1"):
        sr.Array(HITS)[:, sr.Array([[0]])]


@pytest.mark.parametrize("row", [slice(1), slice(2, 3), slice(-1, None)])
def test_a_slice_of_one_row_stretches_on_either_side(row):
    assert_agrees(lambda x: (x[row] - x, x - x[row], x[row] - np.arange(4)), [1.0, 2.5, 9.0, 30.0])


def test_bare_characters_are_text():
    for text in ("abc", b"abc"):
        characters = ak.Array(ak.to_layout(text))
        assert sr.Array(characters).to_list() == characters.to_list() == text
        assert_agrees(lambda x: (ak.unflatten(x, [1, 2]), ak.zip({"c": x})), characters)
