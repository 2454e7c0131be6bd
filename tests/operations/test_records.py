import awkward as ak
import pytest

from tests.oracle import assert_agrees, assert_refuses, computed, variants
from tests.samples import EVERY, OTHERS


@pytest.mark.parametrize("name", ["ragged", "missing", "deep_missing", "records", "strings"])
def test_zip(name):
    def zipped(x):
        return (
            ak.zip({"x": x, "n": ak.num(x), "one": 1}, with_name="Thing"),
            ak.zip([x, x], depth_limit=1),
            ak.zip([x, x], optiontype_outside_record=True),
        )

    assert_agrees(zipped, EVERY[name])


@pytest.mark.parametrize("name", ["records", "missing_records"])
def test_fields_are_added_replaced_and_named(name):
    def changed(x):
        return (
            ak.with_field(x, 1.5, "z"),
            ak.with_field(x, x.y * 2, "x"),
            ak.with_field(x, ak.num(x), "n"),
            ak.with_name(x, "Point"),
            ak.unzip(x),
            x[["y", "x"]],
        )

    assert_agrees(changed, OTHERS[name])


def test_a_nested_field_is_set_by_its_path():
    data = [{"a": {"x": 1}, "b": [1]}, {"a": {"x": 2}, "b": []}]
    assert_agrees(lambda x: ak.with_field(x, x.b, ("a", "y")), data)


def test_a_field_needs_records():
    assert_refuses(lambda x: ak.with_field(x, 1, "z"), [[1], []], ValueError, "sr.zip")


def test_lists_that_differ_do_not_zip():
    assert_refuses(lambda x: ak.zip([x, x[:, 1:]]), [[], [1, 2]], ValueError)


def test_fields_are_removed():
    data = [[{"x": 1, "y": {"a": 1, "b": 2}, "t": (1, 2.5, "c")}], []]
    paths = ["x", ("y", "a"), ("t", "1")]
    assert_agrees(lambda x: [ak.without_field(x, path) for path in paths], data)
    assert_refuses(lambda x: ak.without_field(x, "z"), data, IndexError)


def test_parameters():
    def tagged(x):
        unit = ak.with_parameter(x, "unit", {"name": "GeV"})
        return unit, unit[1:], ak.with_parameter(unit, "unit", None), ak.parameters(unit)["unit"]

    assert_agrees(tagged, EVERY["ragged"])


def test_zip_no_broadcast_and_is_tuple():
    assert_agrees(lambda x: ak.zip_no_broadcast({"a": x, "b": x * 2}), EVERY["ragged"])
    assert_agrees(lambda x: (ak.is_tuple(x), ak.is_tuple(ak.zip([x, x]))), EVERY["records"])


def test_a_field_of_many_values_is_not_cut_down_to_one_record():
    assert_agrees(lambda x: ak.with_field(x[0], [7, 8], "y"), [{"x": 1}, {"x": 2}])
    for ours, compile in variants(ak.Array([{"x": 1}, {"x": 2}])):
        record = ours[0]
        record["y"] = ours.x
        assert computed(record, compile).to_list() == {"x": 1, "y": [1, 2]}


def test_a_field_added_to_a_row_that_may_be_missing():
    data = [[{"x": 1}, {"x": 2}], None]
    assert_agrees(lambda x: ak.with_field(x[0], x[0].x * 2, "y"), data)
