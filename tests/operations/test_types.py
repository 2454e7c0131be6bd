"""Converting and merging types, against Awkward."""

import awkward as ak
import pytest

import serrate as sr
from tests.oracle import assert_agrees, assert_refuses, computed, partitioned, variants

MIXED = ak.Array([1, "a", [2.5], 3])
UNLIKE = ak.concatenate([[{"x": 1, "y": 2.5}], [{"x": 2.5, "z": "a"}, {"x": 3.5, "z": "b"}]])


@pytest.mark.parametrize(
    ("data", "type"),
    [
        ([[1.5, -2.5], []], "var * int8"),
        ([[1, 2], [3, 4]], "2 * float32"),
        ([[1, 2], None, [3, 4]], "option[2 * ?int32]"),
        (ak.to_regular([[1, 2], [3, 4]]), "var * int64"),
        (ak.Array([[1], [2, 3], None])[:2], "var * float64"),
        ([[1], None], "?unknown"),
        ([[], []], "var * {x: string}"),
        ([None, None], "?float32"),
        (["ab", ""], "var * uint8"),
        (["ab", ""], "bytes"),
        ([{"x": 1, "y": 2}], "Point[x: float32, z: ?string]"),
        ([(1, 2)], "(bool, int64, ?int8)"),
        ([1, 2], "union[int64, string]"),
        (MIXED, "union[int64, string, var * float64, bytes]"),
        (MIXED, "union[float32, string, var * float64]"),
        (MIXED[:2], "union[int64, string]"),
        (MIXED[::3], "int64"),
        ([1, True, 2], "float64"),
        ([1, "a", None], "union[?float32, ?string]"),
        (UNLIKE, "{x: float32, y: ?float64}"),
    ],
)
def test_enforce_type_agrees_with_awkward(data, type):
    assert_agrees(lambda x: ak.enforce_type(x, type), data)


@pytest.mark.parametrize(
    ("data", "type", "kind"),
    [
        ([1, None], "int64", ValueError),
        ([[1], [2, 3]], "2 * int64", ValueError),
        (ak.to_regular([[1, 2]]), "3 * int64", ValueError),
        ([1], "var * int64", TypeError),
        ([[1]], "int64", TypeError),
        ([1], "unknown", TypeError),
        ([{"x": 1}], "{x: int64, y: int64}", TypeError),
        ([{"x": 1}], "(int64)", ValueError),
        ([1], "union[string, bool]", TypeError),
        (MIXED, "int64", ValueError),
        (MIXED, "bool", TypeError),
        (MIXED, "union[int64, string]", ValueError),
        (MIXED, "union[bool, string, var * int8]", TypeError),
        ([1], ak.Array([1]).type, TypeError),
    ],
)
def test_enforce_type_refuses_what_awkward_does(data, type, kind):
    assert_refuses(lambda x: ak.enforce_type(x, type), data, kind)


@pytest.mark.parametrize(
    ("data", "type"),
    [
        ([1, 2], "union[string, int64]"),
        ([1, None], "union[?string, ?int64]"),
        (MIXED, "union[string, var * float64, int64]"),
        ([{"x": 1, "y": None}], "{y: ?int8, x: int8}"),
    ],
)
def test_enforce_type_gives_the_order_that_was_asked_for(data, type):
    for ours, compile in variants(ak.Array(data)):
        result = computed(sr.enforce_type(ours, type), compile)
        assert (str(result.type.content), result.to_list()) == (type, ak.to_list(data))


def test_enforce_type_takes_type_objects():
    theirs = ak.to_regular([[1.5, 2.5]])
    for type in theirs.type.content, sr.Array(theirs).type.content:
        assert str(sr.enforce_type(sr.Array([[1, 2]]), type).type) == "1 * 2 * float64"


def test_enforce_type_ignores_what_is_masked_and_prunes_what_is_dropped():
    rows = partitioned(ak.Array([{"x": [1, 2], "y": 1}, {"x": [None], "y": 2}]), 1)
    result = sr.enforce_type(sr.mask(rows, sr.num(rows.x) == 2), "?{x: 2 * int8}")
    assert computed(result).to_list() == [{"x": [1, 2]}, None]
    assert sr.necessary_columns(result) == {"x"}


@pytest.mark.parametrize(
    "data",
    [
        UNLIKE,
        ak.unflatten(UNLIKE, [2, 0, 1]),
        ak.mask(UNLIKE, [True, False, True]),
        ak.zip({"inner": UNLIKE}, depth_limit=1),
        ak.concatenate([[{"x": 1}], [{"x": "a"}], [{"y": 1.5}]]),
        [[{"x": 1, "y": None}, None], None, [{"x": 2, "y": 3}]],
        [1, "a"],
    ],
)
@pytest.mark.parametrize("merge", [ak.merge_union_of_records, ak.merge_option_of_records])
def test_merging_records_agrees_with_awkward(merge, data):
    assert_agrees(merge, data)


def test_merging_records_of_mixed_depth_needs_a_positive_axis():
    data = [{"x": 1, "y": [2]}, None]
    assert_agrees(lambda x: ak.merge_option_of_records(x, axis=0), data)
    assert_refuses(ak.merge_option_of_records, data, TypeError)


@pytest.mark.parametrize(
    "other",
    [
        [{"z": 1.5}],
        [[{"y": {"b": [1], "c": "s"}}, None]],
        [None],
    ],
)
def test_broadcast_fields_agrees_with_awkward(other):
    data = [[{"x": 1, "y": {"a": 1}}], []]
    assert_agrees(lambda x: ak.broadcast_fields(x, ak.Array(other))[0], data)
    assert_agrees(lambda x: ak.broadcast_fields(ak.Array(data), x)[1], other)


def test_broadcast_fields_refuses_unions_and_plain_values():
    assert_refuses(lambda x: ak.broadcast_fields(x, x), UNLIKE, TypeError)
    assert_refuses(lambda x: ak.broadcast_fields(x, x.x), [{"x": 1}], AssertionError)
