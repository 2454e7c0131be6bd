"""Concatenating rows, and aligning rows that are partitioned differently."""

import itertools

import awkward as ak
import dask
import numpy as np
import pytest

import serrate as sr
from serrate.execution.dask import job as graph
from serrate.interop.awkward import layout_from_awkward
from tests.execution.helpers import ChunkedSource
from tests.oracle import assert_agrees, assert_same, computed, partitioned

A = ak.Array([[1.5, 2.0], [], [7.0], [3.0, 0.5, 4.0], [6.0]])
B = ak.Array([[4, None], None, [9, 1, 1]])
EVENTS = ak.Array([{"x": k, "y": [0.5] * (k % 3), "z": -k} for k in range(9)])

AFTERWARDS = {
    "itself": lambda c: c,
    "sum": lambda c: ak.sum(c),
    "columns": lambda c: ak.max(c, axis=0),
    "argmax": lambda c: ak.argmax(ak.flatten(c), axis=0),
    "row numbers": lambda c: ak.local_index(c, axis=0),
    "slice": lambda c: c[3:-1:2],
    "picks": lambda c: c[[7, 0, 5]],
    "centred": lambda c: c - ak.sum(c),
    "again": lambda c: ak.concatenate([c[::-1], c * 2, A])[2:],
    "shifted": lambda c: ak.num(c)[1:] - ak.num(c)[:-1],
}


@pytest.mark.parametrize("then", AFTERWARDS.values(), ids=AFTERWARDS)
def test_work_on_a_concatenation_matches_awkward(then):
    expected = then(ak.concatenate([A, B]))
    for a, b, compile in [
        (partitioned(A, 0, 2, 2), partitioned(B, 1, 3), "always"),
        (sr.Array(A), partitioned(B, 2), "never"),
        (partitioned(A, 4), sr.Array(B), "never"),
    ]:
        result = then(sr.concatenate([a, b]))
        assert_same(computed(result, compile), expected)
        assert_same(dask.compute(result, scheduler="sync")[0], expected)


def test_unlike_types_make_a_union():
    assert_agrees(lambda x: ak.concatenate([x, x.y, x.x > 2])[5:], EVENTS)


def test_a_concatenation_keeps_its_partitions_and_prunes_columns():
    a, b = partitioned(EVENTS, 3, 6), partitioned(EVENTS, 4)
    both = sr.concatenate([a[a.z < -2], b, sr.Array(EVENTS)])
    assert both.npartitions == 6
    assert [len(part.compute()) for part in both.to_delayed()] == [0, 3, 3, 4, 5, 9]
    assert sr.necessary_columns(sr.sum(both.x)) == {"x", "z"}


def test_like_concatenations_stay_aligned_and_share_reads(tmp_path):
    a, b = (
        sr.Array(ChunkedSource(layout_from_awkward(EVENTS), [0, 4, 9], log=tmp_path).trace())
        for _ in range(2)
    )
    product = sr.concatenate([a.x, b.x]) * sr.concatenate([a.z, b.z])
    assert sr.compute(sr.sum(product), sr.sum(a.x), scheduler="sync") == (-408, 36)
    assert len(list(tmp_path.iterdir())) == 4


def test_a_concatenation_is_not_bound_by_the_memory_limit():
    x = sr.Array(np.arange(4000)).repartition(4)
    with dask.config.set({"serrate.memory-limit": 4000, "serrate.compile": "never"}):
        assert sr.sum(sr.concatenate([x, x * 2])).compute() == 3 * sum(range(4000))
        assert len(sr.concatenate([x, x * 2]).compute()) == 8000


def test_concatenating_in_a_long_loop_does_not_recurse():
    x = total = partitioned(ak.Array([1, 2, 3]), 1)
    for _ in range(150):
        total = sr.concatenate([total, x])
    assert sr.sum(total).compute(scheduler="sync") == 6 * 151


@pytest.mark.parametrize("compile", ["never", "always"])
def test_friends_align_however_they_are_cut(compile):
    friend = ak.Array([{"w": [None, str(k)][: k % 3], "v": k / 2} for k in range(9)])
    expected = ak.zip({"x": EVENTS.x, "friend": friend}, depth_limit=1)
    for ours, theirs in itertools.product([(3, 6), (0, 0), (4, 9), (1, 2)], repeat=2):
        x = partitioned(EVENTS, *ours).x
        source = ChunkedSource(layout_from_awkward(friend), [0, *theirs, 9], chunk_rows=2)
        both = sr.zip({"x": x, "friend": sr.Array(source.trace())}, depth_limit=1)
        assert_same(computed(both, compile), expected)


def test_repeated_differences_match_awkward():
    def third_difference(x):
        for _ in range(3):
            x = x[1:] - x[:-1]
        return x

    assert_agrees(third_difference, [k**4 for k in range(11)])


def test_a_single_row_of_a_friend_stretches_and_other_lengths_are_refused():
    x, y = partitioned(EVENTS, 3, 6), partitioned(EVENTS, 2, 4)
    assert (x.x + y.z[y.x == 5]).compute().to_list() == list(range(-5, 4))
    with pytest.raises(ValueError, match="9 rows with one of 3"):
        (x.x + y.z[y.x > 5]).compute()


@pytest.mark.parametrize("shifted", [True, False])
def test_only_rows_in_the_wrong_partition_leave_it(monkeypatch, shifted):
    x, y = (sr.Array(np.arange(4000) ** 2).repartition(4) for _ in range(2))
    largest, conclude = [], graph._conclude

    def watched(*arguments):
        results = conclude(*arguments)
        largest.extend(np.size(value) for value in results.values.values())
        return results

    monkeypatch.setattr(graph, "_conclude", watched)
    total = sr.sum(x[1:] - x[:-1] if shifted else x - y).compute(scheduler="sync")
    assert total == (3999**2 if shifted else 0)
    assert max(largest) < 10


def cut_at_random(array, rng):
    return partitioned(array, *sorted(rng.integers(0, len(array) + 1, rng.integers(1, 3))))


STEPS = [
    lambda x, other: ak.concatenate([x, other(x)]),
    lambda x, other: ak.concatenate([x[ak.num(x) > 0], A, x]),
    lambda x, other: x[1:] + ak.sum(x[:-1], axis=1),
    lambda x, other: x - other(x),
    lambda x, other: x[ak.num(other(x)) != 1],
    lambda x, other: x + ak.local_index(x, axis=0),
    lambda x, other: x - ak.sum(x),
    lambda x, other: x[::-1],
    lambda x, other: other(x),
]


@pytest.mark.parametrize("seed", range(12))
def test_random_chains_of_exchanges_match_awkward(seed):
    rng = np.random.default_rng(seed)
    expected, ours = A, cut_at_random(A, rng)

    def elsewhere(x):
        ways = [
            lambda: cut_at_random(expected, rng),
            lambda: x.repartition(int(rng.integers(1, 5))),
            lambda: x.persist(scheduler="sync"),
            lambda: sr.map_partitions(lambda rows: rows, x),
        ]
        return ways[rng.integers(len(ways))]()

    for step in rng.choice(STEPS, 4):
        ours, expected = step(ours, elsewhere), step(expected, lambda x: x)
    assert_same(computed(ours, "never" if seed % 6 else "always"), expected)
