import awkward as ak
import numpy as np
import pytest

import serrate as sr
from tests.oracle import assert_agrees, assert_refuses
from tests.samples import EVERY, NUMBERS, with_axes


@pytest.mark.parametrize(("name", "axis"), with_axes(EVERY))
def test_missing_values_along_each_axis(name, axis):
    def missing(x):
        padded = ak.pad_none(x, 6, axis), ak.pad_none(x, 2, axis, clip=True)
        return ak.is_none(x, axis), ak.fill_none(x, 0.5, axis), ak.drop_none(x, axis), padded

    assert_agrees(missing, EVERY[name])


@pytest.mark.parametrize("name", EVERY)
def test_missing_values_everywhere(name):
    assert_agrees(lambda x: (ak.fill_none(x, 0, axis=None), ak.drop_none(x)), EVERY[name])


@pytest.mark.parametrize("value", [0, 0.5, False, np.float32(1), "none", [], [7], {"x": 1}])
@pytest.mark.parametrize("axis", [0, 1])
def test_the_fill_value_decides_the_type(value, axis):
    data = ak.values_astype(NUMBERS["missing"], np.float32)
    assert_agrees(lambda x: ak.fill_none(x, value, axis), data)


@pytest.mark.parametrize("name", ["flat", "ragged", "missing", "deep_missing", "regular"])
def test_mask(name):
    assert_agrees(lambda x: (ak.mask(x, x > 2), ak.mask(x, x > 2, valid_when=False)), EVERY[name])


def test_what_a_mask_hides_cannot_fail():
    def second(x):
        long = ak.mask(x, ak.num(x) > 1)
        return long[:, 1], long + ak.mask(x[:, ::-1], ak.num(x) > 1), ak.sum(long, axis=0)

    assert_agrees(second, NUMBERS["ragged"])


@pytest.mark.parametrize("name", ["ragged", "regular"])
def test_padding_to_a_lazy_length(name):
    def padded(x):
        longest = ak.max(ak.num(x)) + 1
        longest = int(longest) if isinstance(x, ak.Array) else longest
        to_rows = ak.pad_none(x, longest, axis=0, clip=True)
        return ak.pad_none(x, longest), ak.pad_none(x, longest - 2, clip=True), to_rows

    assert_agrees(padded, NUMBERS[name])


def test_positions_of_a_condition_with_missing_values():
    assert_agrees(lambda x: ak.where(x < 3), NUMBERS["flat_missing"])


def test_comparing_with_none_is_refused():
    assert_refuses(lambda x: x[x != None], NUMBERS["missing"], TypeError, "sr.is_none")  # noqa: E711


def test_dropping_along_a_middle_axis_leaves_deeper_missing_values():
    values = sr.Array([[[[1, None], None]]])
    assert sr.drop_none(values, axis=2).to_list() == [[[[1, None]]]]
