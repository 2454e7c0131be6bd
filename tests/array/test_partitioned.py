"""The methods that a user of dask expects."""

import pickle

import awkward as ak
import dask
import numpy as np
import pytest
from dask.sizeof import sizeof

import serrate as sr
from serrate.interop.awkward import layout_from_awkward
from tests.execution.helpers import ChunkedSource
from tests.oracle import assert_same, partitioned

EVENTS = ak.Array([{"x": k, "y": [None, 0.5][: k % 3], "s": "ab" * k} for k in range(10)])
EDGES = [0, 3, 3, 7, 10]


@pytest.fixture
def logged(tmp_path):
    """The events, and a function that counts the partitions read so far."""
    source = ChunkedSource(layout_from_awkward(EVENTS), EDGES, chunk_rows=2, log=tmp_path)
    return sr.Array(source.trace()), lambda: len(list(tmp_path.iterdir()))


def lengths(array):
    return [len(part) for part in dask.compute(*array.to_delayed())]


@pytest.mark.parametrize(
    ("where", "rows", "reads"),
    [
        (2, [3, 4, 5, 6], 1),
        (-1, [7, 8, 9], 1),
        (1, [], 1),
        (slice(None, None, -3), [7, 8, 9, 0, 1, 2], 2),
        (slice(0), [], 0),
        ([3, 0, 3], [7, 8, 9, 0, 1, 2, 7, 8, 9], 2),
    ],
)
def test_partitions_reads_only_those_chosen(logged, where, rows, reads):
    events, count = logged
    assert_same(events.partitions[where].compute(), EVENTS[np.array(rows, int)])
    assert count() == reads


def test_a_partition_sees_values_from_all_the_others(logged):
    x = logged[0].x
    shifted = sr.local_index(x, axis=0) + sr.sum(x)
    assert shifted.partitions[3].compute().to_list() == [52, 53, 54]
    assert sr.concatenate([x, shifted]).partitions[3:5].compute().to_list() == [7, 8, 9, 45, 46, 47]


@pytest.mark.parametrize(("where", "kind"), [(4, IndexError), ([-5], IndexError), ("a", TypeError)])
def test_a_partition_that_does_not_exist_is_refused(logged, where, kind):
    with pytest.raises(kind, match="partition"):
        logged[0].partitions[where]


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ({"npartitions": 1}, [10]),
        ({"npartitions": 2}, [3, 7]),
        ({"npartitions": 8}, [1, 2, 0, 0, 2, 2, 1, 2]),
        ({"rows_per_partition": 4}, [4, 4, 2]),
        ({"rows_per_partition": 99}, [10]),
    ],
)
def test_repartition_keeps_the_rows(logged, how, expected):
    recut = logged[0].repartition(**how)
    assert lengths(recut) == expected
    assert_same(recut.compute(), EVENTS)
    assert sr.necessary_columns(recut.y) == {"y"}


def test_repartition_of_nothing_has_one_partition(logged):
    events = logged[0]
    assert lengths(events[events.x < 0].repartition(rows_per_partition=2)) == [0]


def test_repartition_survives_a_pickle():
    recut = partitioned(EVENTS, 4).repartition(3)
    assert_same(pickle.loads(pickle.dumps(recut)).compute(scheduler="sync"), EVENTS)


@pytest.mark.parametrize("how", [{}, {"npartitions": 0}, {"rows_per_partition": 1.5}])
def test_repartition_refuses_nonsense(logged, how):
    with pytest.raises((TypeError, ValueError), match="Pass"):
        logged[0].repartition(**how)


@pytest.mark.parametrize(("n", "reads"), [(0, 0), (3, 1), (4, 3), (99, 4)])
def test_head_reads_no_more_than_it_needs(logged, n, reads):
    events, count = logged
    assert_same(events.head(n), EVENTS[:n])
    assert count() == reads


def test_head_after_a_global_step(logged):
    x = logged[0].x
    assert (x - sr.sum(x)).head(4).to_list() == [-45, -44, -43, -42]


def test_an_eager_array_is_one_partition():
    events = sr.Array(EVENTS, attrs={"year": 2018})
    assert events.npartitions == 1
    assert lengths(events) == [10]
    assert_same(events.partitions[0], EVENTS)
    assert_same(events.head(2), EVENTS[:2])
    assert_same(events.persist(), EVENTS)
    assert events.repartition(3).persist().partitions[1].head().attrs == {"year": 2018}


def test_persisted_arrays_share_one_read_and_need_no_other(logged):
    events, count = logged
    kept, x, total = dask.persist(events[events.x > 1], events.x, sr.sum(events.x))
    assert (kept.npartitions, total, count()) == (4, 45, 4)
    assert_same(kept.compute(), EVENTS[2:])
    assert (x[2:] - kept.x).compute().to_list() == [0] * 8
    assert count() == 4


def test_persisted_rows_stay_on_the_workers(logged, cluster_client):
    events, count = logged
    kept = events.persist(scheduler=cluster_client)
    assert_same(kept.compute(scheduler=cluster_client), EVENTS)
    assert sr.sum(kept.repartition(2).x).compute(scheduler=cluster_client) == 45
    assert_same(kept.head(4, scheduler=cluster_client), EVENTS[:4])
    assert_same(cluster_client.compute(kept.x[1:] - kept.x[:-1]).result(), ak.Array([1] * 9))
    assert count() == 4
    held = {key for keys in cluster_client.has_what().values() for key in keys}
    assert held >= set(events.__dask_keys__())


def test_optimize_changes_nothing(logged):
    events, count = logged
    (same,) = dask.optimize(events)
    assert count() == 0
    assert_same(same.compute(), EVENTS)


def test_visualize_draws_a_task_for_each_partition(logged):
    pytest.importorskip("graphviz")
    from dask.dot import to_graphviz

    assert to_graphviz(logged[0].x.__dask_graph__()).source.count("serrate-partition") >= 4


def test_sizeof_counts_the_buffers():
    assert 16_000 <= sizeof(sr.Array({"a": np.zeros(1000), "b": np.zeros(1000)})) < 17_000


def test_lists_that_become_regular_on_compute_still_do_after_moving():
    lazy = sr.to_regular(sr.Array([[1, 2], [3, 4], [5, 6]]).repartition(2))
    moved = [lazy.persist(), lazy.repartition(3), lazy.partitions[::-1], lazy[[2, 0, 1]]]
    for array in [*moved, pickle.loads(pickle.dumps(lazy))]:
        assert str(array.compute().type) == "3 * 2 * int64"
