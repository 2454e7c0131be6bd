import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate.backends.tracer import as_node
from serrate.ir.program import walk
from serrate.layouts.buffers import to_buffers
from tests.oracle import assert_agrees, assert_same, computed, partitioned, variants
from tests.samples import NUMBERS, OTHERS

nan, inf = np.nan, np.inf
VALUES = np.array([0.25, -1.5, 2.0, nan, 3.0, inf, -inf, 1.0, 12.345, 0.0])
COUNTS = [3, 0, 1, 6]
EDGES = [0.0, 1.0, 1.0, 2.0, 5.0]
MATRIX = np.array([[4.0, 1.0, 3.0], [2.0, 6.0, 0.0], [9.0, 7.5, 8.0]])

ELEMENTWISE = {
    "clip": lambda x: [np.clip(x, 0, 2), np.clip(x, None, x / 2), np.clip(x, min=1)],
    "isin": lambda x: [
        np.isin(x, [3, nan, 0, inf]),
        np.isin(x, [[2]], invert=True),
        np.isin(x, []),
    ],
    "digitize": lambda x: [
        np.digitize(x, bins, right) for bins in (EDGES, EDGES[::-1], []) for right in (False, True)
    ],
    "searchsorted": lambda x: [
        np.searchsorted(EDGES, x),
        np.searchsorted([2, 0, 1], x, "right", [1, 2, 0]),
    ],
    "interp": lambda x: [
        np.interp(x, EDGES, [1, 2, 4, inf, inf]),
        np.interp(x, [0, 3], [1, 2j], left=-1, right=7),
        np.interp(x, [4, 0.5, -1], [1, 2, 5], period=3),
    ],
    "select": lambda x: [np.select([x > 2, x > 0], [x, 1], -1), np.select([x < 1], [5])],
    "round": lambda x: [np.round(x), np.around(x, 2), np.round(x * 7, -1)],
    "isclose": lambda x: [
        np.isclose(x, x + 1e-7),
        np.isclose(x, x, equal_nan=True),
        np.isclose(2, x, 0.4),
    ],
    "nan_to_num": lambda x: [np.nan_to_num(x), np.nan_to_num(x, nan=1, posinf=2, neginf=-2)],
    "complex": lambda x: [f(z) for f in (np.real, np.imag, np.angle) for z in (x, x + 2j)],
}


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise_functions_of_ragged_arrays(name):
    values = VALUES.astype(np.float32)
    with np.errstate(all="ignore"):
        expected = [ak.unflatten(result, COUNTS) for result in ELEMENTWISE[name](values)]
    for x, compile in variants(ak.unflatten(values, COUNTS)):
        assert_same(computed(ELEMENTWISE[name](x), compile), expected)


def test_integers_stay_integers():
    def functions(x):
        return (
            np.round(x, -1),
            np.round(x, 1),
            np.clip(x, -1000, 20),
            np.nan_to_num(x),
            np.isclose(x, 15),
        )

    values = np.array([15, -25, 4], np.int8)
    assert_same(functions(sr.Array(values)), functions(values))


def test_large_identifiers_do_not_collide():
    identifiers = sr.Array(np.array([2**60, 2**60 + 1, 2**64 - 1], np.uint64))
    assert np.isin(identifiers, [2**60 + 1, -1]).to_list() == [False, True, False]


def test_times_are_looked_up():
    days = np.array([5, 1, "NaT", 3], "M8[D]")

    def functions(x):
        return np.isin(x, days[:3].astype("M8[h]")), np.searchsorted(days[[1, 0]], x)

    for x, compile in variants(ak.Array(days)):
        assert_same(computed(functions(x), compile), functions(days))


def test_tables_may_be_lazy():
    def functions(table):
        return [
            np.searchsorted(table, 1.5),
            np.digitize(table + 1, table),
            np.isin(table, table * 2),
            np.interp(table / 2, table, table**2),
        ]

    for table, compile in variants(ak.Array(EDGES)):
        assert_same(computed(functions(table), compile), functions(np.array(EDGES)))


@pytest.mark.parametrize("name", ["isin", "digitize", "searchsorted", "interp"])
def test_table_look_ups_are_made_of_primitives_that_fuse(name):
    for result in ELEMENTWISE[name](partitioned(ak.unflatten(VALUES, COUNTS), 2)):
        nodes = walk([as_node(buffer) for buffer in to_buffers(result._layout).values()])
        assert not {node.op for node in nodes} & {"call", "fold", "argsort"}


@pytest.mark.parametrize("array", [NUMBERS["missing"] / 3, OTHERS["records"]])
def test_the_operations_that_awkward_has(array):
    functions = [ak.round, ak.real, ak.imag, ak.angle, ak.nan_to_num, lambda x: ak.isclose(x, x)]
    assert_agrees(lambda x: [f(x) for f in functions], array)


RECTANGULAR = {
    "reductions": lambda x: [
        f(x, axis)
        for f in (np.sum, np.prod, np.any, np.all, np.count_nonzero, np.mean, np.nansum, np.std)
        for axis in (None, 0)
    ],
    "extrema": lambda x: [
        f(x, 1) for f in (np.min, np.amax, np.ptp, np.argmin, np.argmax, np.nanmax, np.nanargmin)
    ],
    "options": lambda x: [
        np.sum(x, 1, np.int8, None, True),
        np.sum(x, initial=5),
        np.max(x, 1, initial=5),
        np.var(x, 0, None, None, 1),
        np.nanstd(x, correction=1),
    ],
    "average": lambda x: [
        np.average(x),
        np.average(x, 0, [1, 2, 4]),
        *np.average(x, 1, x + 1, returned=True),
    ],
    "allclose": lambda x: [np.allclose(x, x + 1e-9), np.allclose(x, 1)],
    "stack": lambda x: [
        *(np.stack([x, -x], axis) for axis in (0, 1, -1)),
        np.stack([np.sum(x), np.mean(x)]),
        *(f([y, y * 2]) for f in (np.hstack, np.vstack) for y in (x, x[:, 0])),
    ],
    "concatenate": lambda x: [np.concatenate([x, x], axis) for axis in (None, 0, 1)],
    "sort": lambda x: [np.sort(x, 0, kind="stable"), np.sort(x, None), np.argsort(x, stable=True)],
    "diff": lambda x: [
        np.diff(x),
        np.diff(x, 2, 0),
        np.diff(x > 3),
        np.diff(x, prepend=0, append=x),
    ],
    "size": lambda x: [np.size(x), np.size(x, 0), np.size(x, -1), np.ndim(x), np.copy(x)],
}


@pytest.mark.parametrize("name", RECTANGULAR)
def test_rectangular_arrays_have_numpys_values(name):
    expected = RECTANGULAR[name](MATRIX)
    for x, compile in variants(ak.Array(MATRIX)):
        for actual, wanted in zip(computed(RECTANGULAR[name](x), compile), expected, strict=True):
            np.testing.assert_allclose(np.asarray(actual), np.asarray(wanted), strict=True)


def test_ragged_structure():
    for x, compile in variants(ak.Array([[1, 4, None, 9], [], [2, 7]])):
        differences, pairs, size = computed([np.diff(x), np.stack([x, -x], 1), np.size(x)], compile)
        assert differences.to_list() == [[3, None, None], [], [5]]
        assert pairs.to_list()[1:] == [[[], []], [[2, 7], [-2, -7]]]
        assert size == 6


def test_shape_is_none_where_it_is_not_one_known_number():
    array = NUMBERS["ragged_regular"]
    assert np.shape(sr.Array(array)) == (4, None, 2)
    assert np.shape(partitioned(array, 1)) == (None, None, 2)
    assert np.shape(sr.sum(partitioned(array, 1))) == ()


@pytest.mark.parametrize(
    ("bad", "kind", "message"),
    [
        (lambda x: np.digitize(x, [1, 3, 2]), ValueError, "neither rise nor fall"),
        (lambda x: np.interp(x, [1, 2], [1]), ValueError, "2 points with 1 values"),
        (lambda x: np.interp(x, [], []), ValueError, "at least one point"),
        (lambda x: np.searchsorted(x, 1), ValueError, "flat array"),
        (lambda x: np.searchsorted([1], x, "middle"), ValueError, "no side"),
        (lambda x: np.select([x], [x]), TypeError, "Use a comparison"),
        (lambda x: np.sum(x, where=x > 1), TypeError, "where="),
        (lambda x: np.stack([x, x[:, :1]], -1), ValueError, "cannot broadcast"),
        (lambda x: np.stack([x, x[:1]]), ValueError, "cannot stack"),
    ],
)
def test_bad_input(bad, kind, message):
    for x, compile in variants(NUMBERS["ragged"]):
        with pytest.raises(kind, match=message):
            computed(bad(x), compile)


DRAWS = np.random.default_rng(3).normal(size=40).astype(np.float32)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.histogram(x, 7),
        lambda x: np.histogram(x[x > 99], 2),
        lambda x: np.histogram(x * 0, 2),
        lambda x: np.histogram(np.round(x, 1), 10, range=(-1, 1)),
        lambda x: np.histogram(np.where(x > 1, np.nan, x // 1), [-1, 0, 0.5, 1]),
        lambda x: np.histogram(x, np.sort(x[:4])),
        lambda x: [np.bincount((x > 0) * 3), np.bincount(x > 99, minlength=4)],
        lambda x: [np.bincount(x[x > 99] > 0), np.bincount(x > 0, weights=x)],
        lambda x: [np.polyval([3, -1, 2], x), np.polyval(np.float32([0.5, 2]), x)],
    ],
)
def test_counting_and_polynomials_are_lazy(function):
    lazy = function(partitioned(ak.Array(DRAWS), 0, 13))
    for ours, theirs in zip(computed(lazy), function(DRAWS), strict=True):
        np.testing.assert_array_equal(np.asarray(ours), theirs, strict=True)


def test_a_weighted_histogram_of_lists():
    x = partitioned(ak.Array({"pt": [[1.0, None, 3.0], [], [2.0]], "w": [0.5, 9.0, 2.0]}), 1)
    ours = computed(np.histogram(x.pt, 2, weights=x.w, density=True), "always")
    expected = np.histogram([1.0, 3.0, 2.0], 2, weights=[0.5, 0.5, 2.0], density=True)
    np.testing.assert_allclose(ours[0].to_list(), expected[0])
    assert ours[1].to_list() == expected[1].tolist()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: np.histogram(x * np.nan), "cannot be cut into bins"),
        (lambda x: np.histogram(x, -x), "do not rise"),
        (lambda x: np.bincount(x - 2), "cannot count -1"),
    ],
)
def test_counting_refuses_what_numpy_does(function, message):
    with pytest.raises(ValueError, match=r"."):
        function(np.array([1, 2, 3]))
    with pytest.raises(ValueError, match=message):
        computed(function(partitioned(ak.Array([1, 2, 3]), 1)))


def test_take_along_a_ragged_axis():
    for x, compile in variants(ak.Array([[3, 1, 2], None, [], [5]])):
        ordered = np.take_along_axis(x, sr.argsort(x), axis=-1)
        assert computed(ordered, compile).to_list() == [[1, 2, 3], None, [], [5]]
