import awkward as ak
import numpy as np
import pytest

import serrate as sr
from tests.oracle import assert_agrees, assert_refuses, assert_same, computed, partitioned, variants
from tests.samples import EVERY, NUMBERS, with_axes


@pytest.mark.parametrize(("name", "axis"), with_axes(EVERY))
def test_structure_along_each_axis(name, axis):
    def structure(x):
        operations = [ak.num, ak.flatten, ak.local_index, ak.firsts]
        return [operation(x, axis) for operation in operations], ak.concatenate([x, x], axis)

    assert_agrees(structure, EVERY[name])


@pytest.mark.parametrize("name", sorted(EVERY.keys() - {"mixed"}))
def test_flatten_everything(name):
    assert_agrees(lambda x: ak.flatten(x, axis=None), EVERY[name])


@pytest.mark.parametrize("operation", [ak.num, ak.flatten, ak.local_index, ak.firsts])
def test_an_axis_past_the_depth_is_refused_while_tracing(operation):
    with pytest.raises(np.exceptions.AxisError, match="Use an axis from -2 to 1"):
        operation(partitioned(NUMBERS["ragged"]), axis=2)


@pytest.mark.parametrize(
    "other",
    [
        [[0.5], [], [], [1.5], []],
        [[True], [False], [], [], []],
        [["a"], [], [], [], ["b"]],
        [[None], None, [], [1], []],
        [[], [], [], [], []],
    ],
)
@pytest.mark.parametrize("axis", [0, 1])
def test_concatenation_merges_types(other, axis):
    data = ak.zip({"a": NUMBERS["ragged"], "b": ak.Array(other)}, depth_limit=1)
    assert_agrees(lambda x: ak.concatenate([x.a, x.b, x.a], axis=axis), data)


def test_concatenation_takes_a_generator_and_scalars():
    assert_agrees(lambda x: ak.concatenate((x * k for k in (1, 2)), axis=1), NUMBERS["ragged"])
    assert_agrees(lambda x: ak.concatenate([0.5, x], axis=1), NUMBERS["ragged"])


def test_concatenation_needs_lists_at_the_axis():
    assert_refuses(lambda x: ak.concatenate([x, ak.num(x)], axis=1), [[1], []], ValueError)


@pytest.mark.parametrize("name", ["ragged", "deep_missing", "records", "strings"])
def test_broadcast_arrays(name):
    assert_agrees(lambda x: ak.broadcast_arrays(ak.num(x), x), EVERY[name])


def test_arrays_cut_at_different_rows_are_aligned():
    values = NUMBERS["ragged"]
    total = partitioned(values, 1) + partitioned(values * 10, 2, 4) + sr.from_awkward(values)
    assert_same(computed(total), values * 12)


def test_arrays_with_different_numbers_of_rows_are_refused():
    assert_refuses(lambda x: x + x[x > 0], [1, -2, 3, 4], ValueError, "4 rows with one of 3")


@pytest.mark.parametrize("name", sorted(EVERY.keys() - {"mixed", "missing_records"}))
def test_operations_that_keep_the_values(name):
    def reshaped(x):
        same = ak.to_packed(x[::-1]), ak.copy(x), ak.from_regular(x, None)
        return same, ak.ravel(x), ak.singletons(x), ak.singletons(x, -1), ak.without_parameters(x)

    assert_agrees(reshaped, EVERY[name])


@pytest.mark.parametrize("name", EVERY)
def test_operations_that_replace_the_values(name):
    def replaced(x):
        filled = ak.zeros_like(x), np.ones_like(x), ak.full_like(x, 2.5)
        return filled, ak.values_astype(x, "int8"), ak.nan_to_none(x)

    assert_agrees(replaced, EVERY[name])


def test_filling_reads_no_values_but_those_of_a_lazy_fill():
    events = partitioned(ak.zip({"a": [[1.5], []], "b": [2, 3]}, depth_limit=1), 1)
    filled = sr.full_like(events.a, sr.sum(events.b), dtype=np.int8)
    assert sr.necessary_columns(filled) == {"b"}
    assert computed(filled).to_list() == [[5], []]


@pytest.mark.parametrize("name", ["ragged", "missing", "deep_missing", "records", "strings"])
def test_unflatten_undoes_flatten_in_one_stage(name):
    def round_trip(x):
        return ak.zip([x, ak.unflatten(ak.flatten(x), ak.num(x))], depth_limit=2)

    assert_agrees(round_trip, EVERY[name])
    assert "stage 2" not in sr.explain(round_trip(partitioned(EVERY[name], 1)))


@pytest.mark.parametrize(
    ("counts", "axis"), [(2, 0), ([0, 4, None, 1], 0), (1, 1), ([2, 1, 0, 2, 1, 1, 3], 1)]
)
def test_unflatten_by_other_counts(counts, axis):
    data = NUMBERS["ragged"]
    assert_agrees(lambda x: ak.unflatten(x, counts, axis), data)


@pytest.mark.parametrize(("counts", "axis"), [([2, 2], 0), (9, 0), (2, 1), ([4, 6], 1), ([1.0], 0)])
def test_counts_that_do_not_fit(counts, axis):
    assert_refuses(lambda x: ak.unflatten(x, counts, axis), NUMBERS["ragged"], ValueError)


def test_negative_counts_are_refused():
    with pytest.raises(ValueError, match="cannot have -1 items"):
        computed(sr.unflatten(partitioned(NUMBERS["flat"]), [-1, 6]))


@pytest.mark.parametrize(
    "data",
    [[1, 1, 1, 2, 2, 1], ["a", "a", "", "ab"], [[1, 1, 2], [], [2, 2]], [[["a"], ["a", "a"]]], []],
)
def test_run_lengths(data):
    assert_agrees(ak.run_lengths, data)


@pytest.mark.parametrize("axis", [0, 1, 2, -1, None])
def test_to_regular_learns_its_size_from_the_data(axis):
    data = [[[1, 2, 3], [4, 5, 6]], None, [None, [7, 8, 9]]]
    assert_agrees(lambda x: (ak.to_regular(x, axis), ak.to_regular(x, axis)[1:] + 1), data)


def test_to_regular_with_a_size_has_that_type_while_tracing():
    pairs = sr.to_regular(partitioned(ak.Array([[1, 2], [3, 4]]), 1), size=2)
    assert str(pairs.type) == "## * 2 * int64"


def test_to_regular_refuses_lists_that_differ_only_across_partitions():
    assert_refuses(ak.to_regular, [[1, 2], [3]], ValueError, "pad_none")


@pytest.mark.parametrize(("ours", "compile"), variants(ak.Array([[4, -1], None, [9, None, -2]])))
def test_place(ours, compile):
    positive, flat = ours > 0, sr.flatten(ours, axis=None)
    results = computed(
        [
            sr.place(ours, positive, np.sqrt(ours[positive])),
            sr.place(ours, positive, 0),
            sr.place(flat, flat < 0, [10, 20]),
        ],
        compile,
    )
    assert [result.to_list() for result in results] == [
        [[2.0, -1.0], None, [3.0, None, -2.0]],
        [[0, -1], None, [0, None, -2]],
        [4, 10, 9, 20],
    ]
    with pytest.raises(ValueError, match=r"selects \d items, but there are \d values"):
        computed(sr.place(ours, positive, ours), compile)


def test_validity_of_data_from_outside():
    content = ak.contents.NumpyArray(np.arange(3))
    broken = ak.contents.ListOffsetArray(ak.index.Index64(np.array([0, 9])), content)
    assert not sr.is_valid(broken)
    assert "out of range" in sr.validity_error(broken)


@pytest.mark.parametrize("rule", ["one_to_one", "intersect", "all_or_nothing", "none"])
def test_the_parameters_of_broadcast_lists(rule):
    def broadcast(x):
        tagged = ak.with_parameter(x, "unit", "GeV")
        pair = tagged, ak.with_parameter(tagged, "scaled", True)
        return ak.broadcast_arrays(*pair, broadcast_parameters_rule=rule)

    assert_agrees(broadcast, NUMBERS["ragged"])


def test_num_counts_the_bytes_of_strings():
    assert_agrees(lambda x: ak.num(x, axis=2), EVERY["strings"])


def test_flattening_a_union_keeps_the_order():
    assert_agrees(lambda x: (ak.flatten(x, None), ak.ravel(x)), [[1.5, None], 2, [[3], []], 4])


def test_flattening_makes_the_regular_levels_above_ragged():
    assert_agrees(lambda x: ak.flatten(x[:, np.newaxis], axis=3), NUMBERS["deep"])


def test_singletons_of_a_union_with_missing_items():
    assert_agrees(lambda x: ak.singletons(x, axis=-1), [[1.5], None, 2, []])


def test_a_union_broadcasts_with_itself_to_one_type_eagerly_and_lazily():
    mixed = ak.concatenate([[1.5], ak.values_astype([[2, 0]], np.uint8)])
    assert_agrees(lambda x: ak.mask(x, x > 0), mixed)


def test_runs_among_items_of_unlike_depth_are_refused():
    with pytest.raises(ValueError, match="different dimensions"):
        sr.run_lengths(sr.Array([[4, [], 4]]))


def test_records_without_fields_have_no_values():
    assert_agrees(lambda x: (ak.ravel(x), ak.flatten(x, axis=None)), [[{}, {}], []])
    assert_agrees(ak.ravel, [{"x": 1, "y": {}}, {"x": 2, "y": {}}])


@pytest.mark.parametrize("deepen", [lambda x: x[:, None], lambda x: sr.zip([x], depth_limit=1)])
def test_operations_cannot_nest_past_the_limit(deepen):
    array = sr.Array([1])
    for _ in range(63):
        array = deepen(array)
    with pytest.raises(ValueError, match="more than 64 levels"):
        deepen(array)


@pytest.mark.parametrize("data", [[], [None, None]])
def test_rows_of_unknown_type_flatten_to_nothing(data):
    assert_agrees(ak.flatten, data)


def test_concatenation_inside_missing_records():
    assert_agrees(lambda x: ak.concatenate([x, x], axis=1), [{"x": [1], "y": []}, None])


def test_full_like_takes_an_array():
    assert_agrees(lambda x: ak.full_like(x, ak.Array([7.5, 8, 9])), [[1, 2], [], [3]])
    assert_agrees(lambda x: ak.full_like(x, np.array([7, 8])), np.zeros((3, 2)))
    assert_agrees(lambda x: ak.full_like(x, x[::-1]), [1, 2, 3])
    assert_refuses(lambda x: ak.full_like(x, [7, 8]), [[1, 2], [3]], ValueError, "3 numbers with 2")
