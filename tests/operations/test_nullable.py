"""A column that may hold None, but does not, works wherever a plain one does."""

import awkward as ak
import numpy as np
import pytest

import serrate as sr
import serrate.array_api as xp
from tests.oracle import assert_same_values, computed, partitioned

PLAIN = ak.Array(
    {
        "n": [2, 0, 1],
        "x": [0.5, 1.5, 4.0],
        "lists": [[3.0, np.nan, 1.0], [], [2.0]],
        "table": np.array([[np.nan, 1.0], [4.0, 3.0], [0.0, 2.0]]),
    }
)
FUNCTIONS = {
    "take": lambda a: sr.take(a.x, a.n),
    "digitize": lambda a: sr.digitize(a.n, a.x),
    "interp": lambda a: sr.interp(a.n, a.x, a.x),
    "repeat": lambda a: sr.repeat(a.x, a.n),
    "unique": lambda a: np.unique(a.table),
    "roll": lambda a: sr.roll(a.table, 1),
    "tril": lambda a: np.tril(a.table),
    "full_like": lambda a: sr.full_like(a.x, a.n[0]),
    "sort": lambda a: xp.sort(a.lists),
    "sort_rows": lambda a: xp.sort(a.table, axis=0),
}


def nullable(array):
    def unmasked(layout, continuation, **_):
        return ak.contents.UnmaskedArray.simplified(continuation())

    return ak.Array({name: ak.transform(unmasked, array[name]) for name in array.fields})


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_values_are_the_same(name):
    function, array = FUNCTIONS[name], nullable(PLAIN)
    expected = function(sr.Array(PLAIN))
    assert_same_values(function(sr.Array(array)), expected)
    assert_same_values(computed(function(partitioned(array, 1))), expected)


@pytest.mark.parametrize("name", ["take", "digitize", "repeat", "unique", "tril"])
def test_a_real_none_is_refused(name):
    array = ak.Array({field: ak.mask(PLAIN[field], [False, True, True]) for field in PLAIN.fields})
    for ours in (sr.Array(array), partitioned(array, 1)):
        with pytest.raises(ValueError, match="cannot have missing values"):
            computed(FUNCTIONS[name](ours))


def test_writing_by_position():
    x = sr.Array([[1.0, None, -3.0], None, [-4.0]])
    x[x < 0] = 0
    assert x.to_list() == [[1.0, None, 0.0], None, [0.0]]
    x[0, 1] = 2
    assert x.to_list() == [[1.0, 2.0, 0.0], None, [0.0]]
    table = sr.to_regular(sr.Array([[1, 2], None, [3, 4]]))
    table[:, 1] = sr.Array([7, 8, 9, None])[:3]
    assert table.to_list() == [[1, 7], None, [3, 9]]
