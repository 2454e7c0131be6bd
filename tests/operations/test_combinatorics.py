import itertools

import awkward as ak
import pytest

import serrate as sr
from tests.oracle import assert_agrees, assert_refuses
from tests.samples import EVERY, NUMBERS, with_axes


@pytest.mark.parametrize(("name", "axis"), [x for x in with_axes(EVERY) if x[1] >= 0])
def test_combinatorics_along_each_axis(name, axis):
    def combinatorics(x):
        return (
            ak.combinations(x, 3, axis=axis, replacement=True),
            ak.argcombinations(x, 2, axis=axis, fields=["a", "b"]),
            ak.cartesian([x, x], axis),
        )

    assert_agrees(combinatorics, EVERY[name])


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5])
def test_combinations_are_those_of_itertools(n):
    rows = [list(range(count)) for count in range(7)]
    expected = [list(itertools.combinations(row, n)) for row in rows]
    assert sr.combinations(sr.Array(rows), n).to_list() == expected


@pytest.mark.parametrize("nested", [None, True, ["a"], ["b"]])
@pytest.mark.parametrize("name", ["ragged", "missing"])
def test_nesting(name, nested):
    def products(x):
        arrays = {"a": x, "b": x[:, :2], "c": x[:, 1:]}
        return ak.cartesian(arrays, nested=nested), ak.argcartesian(arrays, nested=nested)

    assert_agrees(products, NUMBERS[name])


@pytest.mark.parametrize(
    "bad",
    [
        lambda x: ak.combinations(x, 0),
        lambda x: ak.combinations(x, 2, fields=["a"]),
        lambda x: ak.cartesian([x, x], nested=[1]),
    ],
)
def test_bad_arguments(bad):
    assert_refuses(bad, NUMBERS["ragged"], ValueError)


@pytest.mark.parametrize("nested", [False, True])
def test_cartesian_repeats_an_array_that_has_no_lists(nested):
    def products(x):
        return [ak.cartesian(pair, nested=nested) for pair in ([x.n, x.s], [x.s, x.n])]

    assert_agrees(products, {"n": [1, 2, 3], "s": [["a", "b"], [], ["c"]]})
