import awkward as ak
import numpy as np
import pytest

import serrate as sr
from tests.oracle import assert_agrees, assert_refuses, computed
from tests.samples import NUMBERS, OTHERS, with_axes

nan, inf = float("nan"), float("inf")
# Awkward moves missing lists when it sorts inside them; the last test covers that.
SORTABLE = {name: array for name, array in NUMBERS.items() if name != "deep_missing"}


@pytest.mark.parametrize(("name", "axis"), with_axes(SORTABLE))
def test_sort_along_each_axis(name, axis):
    assert_agrees(lambda x: (ak.sort(x, axis), ak.sort(x, axis, ascending=False)), SORTABLE[name])


@pytest.mark.parametrize("name", SORTABLE)
def test_argsort_is_stable_and_indexes_its_array(name):
    assert_agrees(lambda x: (ak.argsort(x, ascending=False), x[ak.argsort(x)]), SORTABLE[name])


def test_argsort_across_lists():
    assert_agrees(lambda x: ak.argsort(x, axis=0), NUMBERS["ragged"])


@pytest.mark.parametrize("ascending", [True, False])
def test_nan_comes_first_and_none_last(ascending):
    data = [[2.0, nan, None, -1.0], [], [inf, None, nan, -inf, nan]]
    assert_agrees(lambda x: [f(x, ascending=ascending) for f in (ak.sort, ak.argsort)], data)


def test_fields_of_missing_records():
    assert_agrees(ak.sort, OTHERS["missing_records"])


def test_missing_lists_stay_where_they_are():
    result = sr.sort(sr.Array([[[2, 1], None, [3]], None, [[None, 5], [4]]]))
    assert result.to_list() == [[[1, 2], None, [3]], None, [[5, None], [4]]]


def test_fields_of_unlike_depth_do_not_sort_by_row():
    assert_refuses(lambda x: ak.sort(x, axis=0), [{"x": 1, "y": [2]}], ValueError, "sr.argsort")


def test_lists_sorted_by_column_still_line_up_with_their_items():
    assert_agrees(lambda x: ak.run_lengths(ak.sort(x, axis=0)), NUMBERS["ragged"])


RANKED = [
    [2.0, np.nan, None, -0.0, 0.0, -np.inf, 2.0, -3.0],
    [[3, 1, 3, 5], [], None, [None, 2]],
    [[[3.0], [2.0, 4.0]], [], [[0.0, None, 7.0], None, [1.0]]],
    np.array([[3, 9, 1], [4, 4, 0]], np.uint8),
]


@pytest.mark.filterwarnings("ignore:.*experimental")
@pytest.mark.parametrize("mode", ["largest", "smallest"])
@pytest.mark.parametrize("data", RANKED)
def test_top_k(data, mode):
    assert_agrees(lambda x: [ak.top_k(x, 2, axis=a, mode=mode) for a in range(x.ndim)], data)


@pytest.mark.filterwarnings("ignore:.*experimental")
def test_top_k_of_none_or_more_than_all():
    assert_agrees(lambda x: (ak.top_k_values(x, 0), ak.top_k_indices(x, 20)), RANKED[0])
    assert_refuses(lambda x: ak.top_k(x, -1), RANKED[1], ValueError)
    assert_refuses(lambda x: ak.top_k(x, 1), [["a"]], TypeError)


@pytest.mark.parametrize("ascending", [True, False])
def test_long_lists_that_are_in_order_or_nearly(ascending):
    steps = [k // 3 for k in range(100)]
    lists = ak.Array([steps, [2, 1], [*steps, 0], [40, *steps], steps[::-1], [7] * 70])
    result = sr.argsort(sr.from_awkward(lists, npartitions=1), ascending=ascending, stable=True)
    expected = ak.argsort(lists, ascending=ascending, stable=True)
    assert computed(result, "always").to_list() == expected.to_list()
