import copy
import datetime
import pickle

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from tests.oracle import assert_same, computed, partitioned
from tests.samples import EVERY

EVENTS = ak.Array([{"Jet": [{"pt": 5.0, "eta": 1.0}], "run": 1}, {"Jet": [], "run": 2}])


@pytest.mark.parametrize(
    "data",
    [
        [],
        [[], [[]]],
        [None, None],
        [1, 2.5, 1j],
        [True, 1, "a", b"b", [2], None],
        [{"x": 1}, {"y": [2]}, {}],
        [(1, "a"), (2, "b"), (3,)],
        [{"two words": ()}],
        [datetime.datetime(2020, 1, 2), None],
        {"x": [1, 2], "y": [[1.5], []]},
        np.arange(6, dtype="i2").reshape(3, 2),
        np.ma.MaskedArray([1, 2], [False, True]),
        np.array(["a", "bc"]),
        np.zeros(2, [("x", "f4"), ("y", "i1")]),
    ],
    ids=str,
)
def test_types_are_inferred_as_awkward_infers_them(data):
    assert_same(sr.Array(data), ak.Array(data))


@pytest.mark.parametrize("name", EVERY)
def test_round_trips(name):
    array = EVERY[name]
    assert_same(sr.to_awkward(sr.from_awkward(array[::-1])), array[::-1])
    assert_same(pickle.loads(pickle.dumps(sr.from_awkward(array))), array)
    assert_same(computed(pickle.loads(pickle.dumps(sr.from_awkward(array, 3)))), array)


def test_offsets_from_outside_are_validated():
    content = ak.contents.NumpyArray(np.arange(3))
    broken = ak.contents.ListOffsetArray(ak.index.Index64(np.array([0, 2, 9])), content)
    with pytest.raises(ValueError, match="position 1, a list's offset is out of range"):
        sr.from_awkward(broken)


@pytest.mark.parametrize(
    "use", [bool, len, iter, float, np.asarray, sr.to_list, ak.to_list, sr.to_awkward]
)
def test_a_lazy_array_never_computes_by_itself(use):
    with pytest.raises(TypeError, match="compute"):
        use(partitioned(EVENTS).run)


def test_a_function_that_is_not_built_raises():
    with pytest.raises(NotImplementedError, match=r"np\.kron"):
        np.kron(partitioned(EVENTS).run, 2)


@pytest.mark.parametrize("make", [sr.from_awkward, partitioned])
def test_assignment_rebinds_one_object_and_nothing_else(make):
    events = make(EVENTS)
    jets, twin = events.Jet, copy.copy(events)
    jets["pt"] = jets.pt * 2
    events["Jet", "mass"] = 0.5
    assert computed(jets.pt).to_list() == [[10.0], []]
    assert computed(events.Jet).to_list() == [[{"pt": 5.0, "eta": 1.0, "mass": 0.5}], []]
    assert_same(computed(twin), EVENTS)


def test_a_captured_array_is_copied():
    weights = np.array([1.0, 2.0])
    weighted = partitioned(EVENTS).run * weights
    weights[:] = 0
    assert computed(weighted).to_list() == [1.0, 4.0]


def test_a_missing_field_names_the_closest():
    with pytest.raises(AttributeError, match="Did you mean 'Jet'"):
        _ = partitioned(EVENTS).jets
    with pytest.raises(IndexError, match="Did you mean 'eta'"):
        _ = partitioned(EVENTS).Jet["etaa"]


def test_setting_an_attribute_points_to_assignment():
    with pytest.raises(AttributeError, match=r"array\['run'\] = value"):
        sr.from_awkward(EVENTS).run = 3


def test_repr():
    assert repr(sr.Array([[1.5], None])) == "<Array [[1.5], None] type='2 * option[var * float64]'>"
    assert repr(partitioned(EVENTS, 1).run) == "<Array (lazy, 2 partitions) type='## * int64'>"
    assert len(repr(sr.Array(np.zeros((10**5, 50))))) < 100


def test_data_nested_too_deeply_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="more than 64 levels"):
        sr.Array(endless)


def test_a_chain_of_20_000_steps_traces_pickles_and_runs():
    values = partitioned(EVENTS, 1).Jet.pt
    for _ in range(20_000):
        values = values + 1
    assert computed(pickle.loads(pickle.dumps(values))).to_list() == [[20_005.0], []]


def test_a_long_chain_of_selections_of_records_does_not_recurse():
    events = partitioned(EVENTS, 1)
    for _ in range(2_000):
        events = events[events.run > 0]
    assert_same(computed(events, "never"), EVENTS)


@pytest.mark.parametrize("make", [sr.from_awkward, partitioned])
def test_deleting_a_field_and_masking(make):
    events = make(EVENTS)
    del events["Jet", "eta"]
    assert computed(events.mask[events.run < 2]).to_list() == [
        {"Jet": [{"pt": 5.0}], "run": 1},
        None,
    ]


@pytest.mark.parametrize("make", [sr.from_awkward, partitioned])
def test_results_inherit_a_copy_of_the_attrs(make):
    events = make(EVENTS)
    events.attrs.update({"year": 2018, "@open": object()})
    other = sr.Array(events.run, attrs={"year": 2016, "tag": "b"})
    result = sr.num(events.Jet[1:]) + np.abs(other[1:])
    result.attrs["own"] = True
    assert pickle.loads(pickle.dumps(computed(result))).attrs == {
        "year": 2018,
        "tag": "b",
        "own": True,
    }
    assert list(events.attrs) == ["year", "@open"]
    assert sr.num(events.Jet, attrs={"new": 1}).attrs == {"new": 1}


def test_awkward_can_go_on_with_an_array_whose_length_was_computed():
    rows = ak.to_regular(ak.Array([[{"x": 1, "y": ""}, {"x": 2, "y": None}]]), 1)
    joined = sr.to_awkward(sr.concatenate([sr.from_awkward(rows)] * 2))
    assert ak.from_regular(joined, 1).to_list() == rows.to_list() * 2


def test_inner_iterables_are_read_once():
    class Once:
        def __init__(self, *items):
            self.left, self.count = iter(items), len(items)

        def __iter__(self):
            yield from self.left

        def __len__(self):
            return self.count

    rows = [Once(1, 2), (x for x in [3]), [7], Once()]
    assert sr.Array([{"x": rows}]).to_list() == [{"x": [[1, 2], [3], [7], []]}]
