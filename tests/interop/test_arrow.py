import datetime
from decimal import Decimal

import awkward as ak
import numpy as np
import pyarrow as pa
import pytest

import serrate as sr
from serrate.interop.arrow.arrays import layout_from_arrow
from serrate.interop.arrow.exporting import layout_to_arrow
from serrate.interop.awkward import layout_from_awkward, layout_to_awkward

NESTED = [[{"x": 1, "s": "é"}, None], None, [], [{"x": None, "s": None}]] * 5
ARRAYS = {
    "bools": pa.array([True, None, False] * 7),
    "nested": pa.array(NESTED),
    "large": pa.array([[b"a"], None, [b"", None]] * 4, pa.large_list(pa.large_binary())),
    "fixed": pa.array([[1, 2], None, [3, None]] * 4, pa.list_(pa.int8(), 2)),
    "fixed bytes": pa.array([b"ab", None, b"cd"] * 4, pa.binary(2)),
    "dictionary": pa.array(["a", None, "b"] * 4).dictionary_encode(),
    "string view": pa.array(["a", None, "b" * 20] * 4, pa.string_view()),
    "list view": pa.array([[1], None, [2, 3]] * 4, pa.list_view(pa.int32())),
    "runs": pa.RunEndEncodedArray.from_arrays([4, 9, 12], ["a", None, "b"]),
    "nulls": pa.nulls(12),
    "full under null": pa.ListArray.from_arrays(
        range(0, 26, 2), range(24), mask=pa.array([False, True] * 6)
    ),
    "dense": pa.UnionArray.from_dense(
        pa.array([0, 1] * 6, pa.int8()),
        pa.array([0] * 6 + [1] * 6, pa.int32()),
        [pa.array([1.5, None]), pa.array(["a", "b"])],
    ),
    "sparse": pa.UnionArray.from_sparse(
        pa.array([0, 1] * 6, pa.int8()), [pa.array(range(12)), pa.array([["a"], None, []] * 4)]
    ),
}


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize("rows", [slice(None), slice(9, 12), slice(3, 3)], ids=str)
def test_arrays_and_their_slices_keep_their_values_both_ways(name, rows):
    array = ARRAYS[name][rows]
    layout = layout_from_arrow(array)
    assert ak.to_list(layout_to_awkward(layout)) == array.to_pylist()
    back = layout_to_arrow(layout)
    back.validate(full=True)
    assert back.to_pylist() == array.to_pylist()


def test_times_and_decimals_keep_their_values():
    days = pa.array([datetime.date(1969, 1, 2), datetime.date(2020, 3, 4)])
    layout = layout_from_arrow(days[1:])
    assert layout.data.tolist() == [datetime.date(2020, 3, 4)]
    assert layout_to_arrow(layout) == days[1:]
    assert layout_from_arrow(pa.array([Decimal("0.3"), Decimal("-1.15")])).data.tolist() == [
        0.3,
        -1.15,
    ]


def test_lists_that_are_not_packed_convert():
    array = ak.Array([[1, 2], [], [3]])[[2, 0, 0]]
    assert layout_to_arrow(layout_from_awkward(array)).to_pylist() == array.to_list()


def test_numbers_are_not_copied():
    data = np.arange(5.0)
    assert np.shares_memory(layout_from_arrow(pa.array(data)).data, data)


def test_decreasing_offsets_are_refused():
    offsets = pa.py_buffer(np.array([0, 3, 1, 3], np.int32))
    bad = pa.Array.from_buffers(
        pa.list_(pa.int64()), 3, [None, offsets], children=[pa.array([1, 2, 3])]
    )
    with pytest.raises(ValueError, match="offsets"):
        layout_from_arrow(bad)


def test_types_with_no_counterpart_are_refused():
    with pytest.raises(TypeError, match="cannot be held"):
        layout_from_arrow(pa.array([(1, 2, 3)], pa.month_day_nano_interval()))
    with pytest.raises(TypeError, match="complex128"):
        layout_to_arrow(layout_from_awkward(ak.Array([1j])))


def test_a_data_frame_is_its_rows_wherever_it_is_given():
    frame = (
        pytest.importorskip("pandas").DataFrame({"a": [1, 2, 3], "b": [4, 5, 6]}).iloc[[2, 0, 1]]
    )
    for function in (sr.Array, sr.from_iter, sr.zip):
        assert function(frame).to_list() == frame.to_dict("records")
    assert sr.num(pa.array([[1, 2], []])).to_list() == [2, 0]
