"""Expressions that mix Awkward's arrays and Serrate's."""

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from tests.oracle import assert_agrees, assert_same

RAGGED = ak.values_astype(ak.Array([[1, 2], [], [3]]), np.float32)
EVEN = ak.Array([[1, 2], [3, 0]])


def assigned(theirs, x):
    records = ak.zip({"a": theirs})
    records["b"] = x
    return records


def test_an_awkward_array_on_the_left_of_an_operator():
    assert_agrees(lambda x: (RAGGED * x, x + 1 > RAGGED, RAGGED - ak.sum(x)), RAGGED)


def test_functions_take_both_kinds():
    def mixed(x):
        return ak.zip([RAGGED, x]), np.where(RAGGED > 1, RAGGED, x), ak.cartesian([RAGGED, x])

    assert_agrees(mixed, RAGGED)


@pytest.mark.parametrize("theirs", [RAGGED, EVEN, ak.to_regular(EVEN)])
@pytest.mark.parametrize(
    "function",
    [
        lambda a, x: a[x > 1],
        lambda a, x: a[ak.argsort(x)],
        lambda a, x: a[ak.num(x) > 0],
        lambda a, x: a[:, ak.num(x)[:0]],
        np.maximum,
        assigned,
    ],
)
def test_awkward_takes_eager_arrays(function, theirs):
    assert_same(function(theirs, sr.Array(theirs)), function(theirs, theirs))


def test_other_libraries_still_see_the_protocols():
    lazy = sr.Array(EVEN).repartition(1)
    assert callable(lazy.__array_ufunc__)
    assert sr.Array(EVEN).__dlpack_device__() == (1, 0)
    with pytest.raises(TypeError, match="cannot iterate"):
        list(lazy)


def test_concatenating_the_rows_of_one_array():
    data = [[[1], [2, 3]], [[4], [5]]]
    assert_agrees(lambda x: [ak.concatenate(x, axis=axis) for axis in (0, -2, -3)], data)
    assert_same(ak.concatenate(sr.Array(data), axis=1), ak.concatenate(ak.Array(data), axis=1))


def test_attrs_pass_both_ways():
    theirs = ak.Array([[1], []], attrs={"station": "north"})
    for result in (sr.num(theirs), sr.Array([1, 2]) + theirs, sr.zip({"a": theirs})):
        assert result.attrs == {"station": "north"}
        assert dict(sr.to_awkward(result).attrs) == {"station": "north"}
