import copy
import pickle

import numpy as np
import pytest

import serrate as sr
from serrate import array_api as xp
from tests.oracle import computed


def test_versions():
    x = sr.Array([1])
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2023.12") is xp
    with pytest.raises(ValueError, match=r"2021\.12, 2022\.12, 2023\.12"):
        x.__array_namespace__(api_version="2099.12")


def test_unknown_sizes_are_none():
    x = xp.zeros((4, 3), dtype=xp.int8)
    lazy, ragged = x.repartition(npartitions=2), xp.asarray([[1], []])
    assert (x.shape, x.size, x.dtype, x.device) == ((4, 3), 12, xp.int8, "numpy")
    assert (lazy.shape, lazy.size, lazy.dtype, lazy.device) == ((None, 3), None, xp.int8, None)
    assert (ragged.shape, ragged.size) == ((2, None), None)


def test_a_field_comes_before_the_standards_attributes():
    x = sr.Array([{"size": 5, "T": 2.5}])
    assert x["size"].to_list() == x.size.to_list() == [5]
    assert x.T.to_list() == [2.5]
    assert x.shape == (1,)
    assert not hasattr(x, "dtype")


def test_only_the_namespaces_arrays_give_arrays_of_no_dimensions():
    plain, x = sr.Array([1, 2]), xp.asarray([1, 2])
    assert type(plain[0]) is type(sr.sum(plain)) is type(sr.sum(x)) is np.int64
    copies = [copy.copy(x)[0], pickle.loads(pickle.dumps(x))[0]]
    for one in x[0], (plain * x)[0], -x[0] + 2, next(iter(x)), xp.min(plain), *copies:
        assert (isinstance(one, sr.Array), one.shape, int(one)) == (True, (), 1)


def test_in_place_operators():
    x = alias = xp.asarray([1, 2], dtype=xp.int8)
    x += 1
    assert (alias.to_list(), alias.dtype) == ([2, 3], xp.int8)
    with pytest.raises(TypeError, match="dtype"):
        x /= 2
    with pytest.raises(ValueError, match="shape"):
        x += xp.ones((2, 2), dtype=xp.int8)
    plain = alias = sr.Array([1, 2])
    plain /= 2
    assert alias.to_list() == [1, 2]


@pytest.mark.parametrize(
    ("index", "value"),
    [((1, 2), 9), ((..., slice(None, None, -2)), [7, 8]), (np.eye(2, 3) > 0, -1), (0, [4, 5, 6])],
)
def test_writing_by_position(index, value, backend):
    expected = np.arange(6).reshape(2, 3)
    x = xp.asarray(expected, device=backend, copy=True)
    x[index] = expected[index] = value
    assert (x.to_list(), x.device) == (expected.tolist(), backend)


def test_writing_leaves_lazy_arrays_alone():
    x = sr.Array([[1, 2], [], [3]])
    lazy = x.repartition(npartitions=2)
    x[x > 1] = 0
    assert x.to_list() == [[1, 0], [], [0]]
    assert computed(lazy).to_list() == [[1, 2], [], [3]]
    with pytest.raises(TypeError, match=r"lazy array by position\n.*where"):
        lazy[0] = 1


def test_writing_refuses_what_does_not_fit():
    x = xp.arange(3)
    with pytest.raises(TypeError, match="float64 into int64"):
        x[0] = 0.5
    with pytest.raises(ValueError, match="2 values into 1 places"):
        x[0] = [1, 2]


def test_floor_division_by_and_of_infinities():
    x, y = xp.asarray([xp.inf, 1.0, 7.0]), xp.asarray([2.0, -xp.inf, -2.0])
    lazy = sr.Array(x).repartition(npartitions=2)
    for result in x // y, computed(xp.floor_divide(lazy, y)):
        assert str(result.to_list()) == "[inf, -0.0, -4.0]"
    assert (x // 2).to_list() == [xp.inf, 0.0, 3.0]
    assert str((sr.Array(x) // sr.Array(y)).to_list()) == "[nan, -1.0, -4.0]"
