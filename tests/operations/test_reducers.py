import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate.backends.tracer import as_node
from serrate.ir.program import walk
from serrate.layouts.buffers import to_buffers
from serrate.layouts.layout import Union
from tests.oracle import assert_agrees, assert_refuses, assert_same, computed, partitioned, variants
from tests.samples import NUMBERS, OTHERS, with_axes

REDUCERS = [
    *(ak.sum, ak.prod, ak.min, ak.max, ak.argmin, ak.argmax),
    *(ak.any, ak.all, ak.count, ak.count_nonzero),
]
nan = float("nan")


@pytest.mark.parametrize(("name", "axis"), [*with_axes(NUMBERS), *((x, None) for x in NUMBERS)])
def test_reducers_along_each_axis(name, axis):
    assert_agrees(lambda x: [reducer(x, axis=axis) for reducer in REDUCERS], NUMBERS[name])


@pytest.mark.parametrize("axis", [None, 0, 1, 2])
@pytest.mark.parametrize("mask_identity", [False, True])
def test_keepdims_and_mask_identity(axis, mask_identity):
    options = {"axis": axis, "keepdims": True, "mask_identity": mask_identity}
    reducers = [ak.sum, ak.max, ak.argmin, ak.all]
    assert_agrees(lambda x: [f(x, **options) for f in reducers], NUMBERS["deep"])


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "uint64", "float32"])
def test_result_dtypes(dtype):
    data = ak.values_astype(ak.Array([[100, 100, 0], [], [1]]), dtype)
    reducers = [ak.sum, ak.prod, ak.min, ak.argmax]
    assert_agrees(lambda x: [f(x, axis=axis) for f in reducers for axis in (1, None)], data)


@pytest.mark.parametrize("axis", [0, 1, None])
def test_nan_in_minima_and_maxima(axis):
    data = [[1.0, nan, 0.5], [nan, 3.0, 0.25], [nan], [-np.inf, nan]]
    assert_agrees(lambda x: [f(x, axis=axis) for f in (ak.min, ak.max)], data)


@pytest.mark.parametrize("data", [[1.0, nan, 0.5, 2.0], [nan, 1.0, 0.5, 2.0]])
def test_a_nan_that_opens_a_later_partition_does_not_win_argmin(data):
    assert_agrees(lambda x: (ak.argmin(x, axis=0), ak.argmax(x, axis=0)), data)


def test_initial():
    assert_agrees(lambda x: ak.min(x, axis=1, initial=2), NUMBERS["ragged"])


def test_a_float32_sum_accumulates_in_float64():
    values = ak.Array(np.array([2**24] + [1] * 8, np.float32))
    assert computed(sr.sum(partitioned(values, 3))) == 2**24 + 8


def test_records_are_refused():
    assert_refuses(lambda x: ak.sum(x, axis=1), OTHERS["records"], TypeError, "Select a field")


def test_records_of_lists_are_refused():
    assert_refuses(
        lambda x: ak.sum(x, axis=-1), [{"a": [1], "b": [2]}], TypeError, "Select a field"
    )


def test_a_reduction_joins_a_later_stage():
    assert_agrees(lambda x: (x / ak.sum(x), ak.count(x) - x), NUMBERS["ragged"])


NAN_FORMS = [ak.nansum, ak.nanprod, ak.nanmin, ak.nanmax, ak.nanargmin, ak.nanargmax]
EXTREMA = [ak.min, ak.max, ak.argmin, ak.argmax]


def along_every_axis(reducers, **options):
    return lambda x: [
        f(x, axis=axis, **options) for f in reducers for axis in (None, *range(x.ndim))
    ]


@pytest.mark.parametrize(
    "data",
    [
        [1.0, None, nan, 0.5],
        [None, nan, 1.0, 0.5],
        [[1.0, None, nan], None, [nan, 0.5], [], [nan], [3.0, 0.25, 2.0]],
    ],
)
def test_nan_among_missing_values(data):
    assert_agrees(along_every_axis([*EXTREMA, *NAN_FORMS]), data)
    assert_agrees(lambda x: [ak.ptp(x, axis=axis) for axis in range(x.ndim)], data)
    # Over all of a ragged array, Awkward's ptp skips the NaN that its min and max give.
    assert np.isnan(np.ptp(ak.to_numpy(ak.flatten(data, axis=None))))
    for array, compile in variants(ak.Array(data)):
        assert np.isnan(computed(ak.ptp(array), compile))


@pytest.mark.parametrize("mask_identity", [False, True])
@pytest.mark.parametrize("name", ["float32", "deep_missing", "no_rows"])
def test_ptp(name, mask_identity):
    assert_agrees(
        lambda x: [ak.ptp(x, k, mask_identity=mask_identity) for k in (0, -1)], NUMBERS[name]
    )


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_numbers(dtype):
    data = ak.values_astype([[1 + 2j, 1 - 1j, 3j], [], [2, 1j, None], [1 + 1j, 0j]], dtype)
    assert_agrees(along_every_axis([*REDUCERS, ak.ptp]), data)
    assert_agrees(lambda x: ak.max(x, axis=1, mask_identity=False), data)


def test_complex_nan():
    assert_agrees(along_every_axis(EXTREMA), [[1 + 2j, complex(nan), 0j], [complex(nan), 1j]])
    assert sr.nanmin([complex(nan), 1j, 2]) == 1j


@pytest.mark.parametrize("dtype", ["M8[s]", "m8[ms]"])
@pytest.mark.parametrize("second", [7, "NaT"])
def test_times(dtype, second):
    data = ak.unflatten(np.array([3, second, 1, 5, 4], dtype), [3, 0, 2])
    assert_agrees(along_every_axis([*EXTREMA, ak.ptp, ak.count, ak.any]), data)


def test_nat_spoils_a_sum_unless_it_is_skipped():
    data = ak.unflatten(np.array([3, "NaT", "NaT", 5, 4], "m8[s]"), [3, 0, 2])
    for x, compile in variants(data):
        sums = computed([sr.sum(x, axis=1), sr.nansum(x, axis=1), sr.sum(x)], compile)
        np.testing.assert_array_equal(np.asarray(sums[0]), np.array(["NaT", 0, 9], "m8[s]"))
        np.testing.assert_array_equal(np.asarray(sums[1]), np.array([3, 0, 9], "m8[s]"))
        assert np.isnat(sums[2])


@pytest.mark.parametrize(("reducer", "dtype"), [(ak.sum, "M8[s]"), (ak.prod, "m8[s]")])
def test_arithmetic_that_times_lack(reducer, dtype):
    assert_refuses(reducer, np.array([1, 2], dtype), ValueError, "cannot apply")


def test_unknown_type():
    assert_agrees(along_every_axis([*REDUCERS, ak.nansum]), [[], []])


def test_a_union_of_lists_reduces_where_its_numbers_merge():
    mixed = sr.Array([[1, 2], "skipped", [3]])
    with pytest.raises(ValueError, match="one type"):
        sr.sum(mixed)
    xp = mixed._layout.xp
    parts = [sr.Array([[1, 2], [], [3]])._layout, sr.Array([[], [0.5], []])._layout]
    union = Union(xp.constant(np.array([0, 1, 0], np.int8)), parts)
    assert sr.sum(union) == 6.5
    assert sr.sum(union, axis=0).to_list() == [4.5, 2.0]
    assert sr.sum(union, axis=1).to_list() == [3.0, 0.5, 3.0]


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_unions_that_do_not_merge_are_refused(axis):
    assert_refuses(lambda x: ak.sum(x, axis=axis), [[1, True], [2.5]], ValueError, "one type")


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_count_reads_no_values(axis):
    lists = partitioned(NUMBERS["float32"], 2)
    counts = sr.count(lists, axis=axis)
    nodes = walk([as_node(buffer) for buffer in to_buffers(counts._layout).values()])
    assert not [node for node in nodes if node.dtype == np.float32]


def test_a_behaviour_can_define_a_reducer():
    @sr.register_behavior("Summable")
    class Summable:
        def sum(self, axis, **options):
            return sr.zip({name: sr.sum(self[name], axis, **options) for name in self.fields})

    records = OTHERS["records"]
    for x, compile in variants(ak.with_name(records, "Summable")):
        for options in ({}, {"keepdims": True}):
            expected = ak.zip({k: ak.sum(records[k], 1, **options) for k in "xy"})
            assert_same(computed(np.sum(x, 1, **options), compile), expected)
        with pytest.raises(TypeError, match="Select a field"):
            sr.prod(x, axis=1)


def test_count_takes_whole_strings():
    for tags, compile in variants(ak.Array([["ab", None, ""], [], ["c"]])):
        assert computed(sr.count(tags, axis=1), compile).to_list() == [2, 0, 1]
        assert computed(sr.count(tags), compile) == 3
