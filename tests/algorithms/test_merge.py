"""Unions, from end to end."""

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate.ir import build
from tests.oracle import assert_agrees, assert_same, computed, partitioned

EVENTS = ak.Array(
    {
        "electrons": [[{"pt": 1.5, "eta": 0.1, "iso": 1}], [], [{"pt": 2.0, "eta": 0.2, "iso": 2}]],
        "muons": [
            [{"pt": 3.0, "eta": 0.3, "tight": True}],
            [{"pt": 4.0, "eta": 0.4, "tight": False}],
            [],
        ],
    }
)
UNIONS = {
    "depths": ak.Array([[1, [2, 3]], [4], [[]], [5, 6]]),
    "bools": ak.Array([[1, True], [0], [False, 2, 3], [4]]),
    "missing": ak.Array([[1, None, [2]], [None], [[3, None]], [4]]),
}
FLAGS = [True, False, True, False]


def leptons(events):
    return ak.concatenate([events.electrons, events.muons], axis=1)


@pytest.mark.parametrize("name", UNIONS)
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[[3, None, 0]],
        lambda x: x[:, ::-1],
        lambda x: x + np.arange(4),
        lambda x: ak.flatten(x),
        lambda x: ak.concatenate([x, x], axis=1),
        lambda x: ak.concatenate([ak.flatten(x), ak.Array([1.5, None, "a"]), x]),
        lambda x: ak.where(FLAGS, x, x[::-1]),
        lambda x: ak.where(FLAGS, x, 0),
    ],
)
def test_operations_on_unions_agree_with_awkward(function, name):
    array = UNIONS[name]
    for ours in sr.from_awkward(array), partitioned(array, 1, 1, 3):
        assert_same(computed(function(ours), "never"), function(array))


def test_booleans_beside_numbers_sort_as_numbers():
    assert_agrees(ak.sort, UNIONS["bools"])


def test_unlike_collections_concatenate_as_in_awkward():
    assert_agrees(leptons, EVENTS)
    assert_agrees(lambda x: leptons(x)[ak.argsort(leptons(x).pt, ascending=False)].eta, EVENTS)


def test_a_field_of_unlike_collections_is_fused_and_exactly_pruned():
    both = leptons(partitioned(EVENTS, 2))
    result = sr.sum(both[both.pt > 1.8].pt, axis=1)
    assert sr.necessary_columns(result) == {"electrons.pt", "muons.pt"}
    assert sr.necessary_columns(sr.num(both)) == set()
    account = sr.explain(result)
    assert "fused loops" in account
    assert "stage 2" not in account
    assert "opaque" not in account
    assert computed(result, "always").to_list() == [3.0, 4.0, 2.0]


def test_a_named_union_has_its_behaviour():
    @sr.register_behavior("UnionLepton")
    class Lepton:
        @property
        def pz(self):
            return self.pt * np.sinh(self.eta)

    theirs = leptons(EVENTS)
    ours = sr.with_name(leptons(partitioned(EVENTS, 1)), "UnionLepton")
    assert_same(computed(ours.pz), theirs.pt * np.sinh(theirs.eta))


def collections(count):
    electrons = partitioned(EVENTS, 1).electrons
    return [sr.zip({"pt": electrons.pt + k, f"own{k}": electrons.eta}) for k in range(count)]


def test_tracing_takes_steps_in_proportion_to_the_variants(monkeypatch):
    made, node = [], build.node
    monkeypatch.setattr(build, "node", lambda *args, **kw: made.append(1) or node(*args, **kw))

    def steps(count):
        arrays = collections(count)
        made.clear()
        union = sr.concatenate(arrays, axis=1)
        sr.where(union.pt > 2, union, 0)
        return len(made)

    assert 0 < steps(40) < 5 * steps(10)


def test_a_union_has_at_most_127_variants():
    arrays = [sr.Array([{"x": k, f"own{k}": k}]) for k in range(128)]
    assert sr.concatenate(arrays[:127]).x.to_list() == list(range(127))
    with pytest.raises(ValueError, match="more than 127 types"):
        sr.concatenate(arrays)
