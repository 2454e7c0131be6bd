"""sort_by, group_by and join, against plain Python."""

import functools
import math
from random import Random

import awkward as ak
import dask
import numpy as np
import pyarrow as pa
import pytest
from dask.sizeof import sizeof

import serrate as sr
from serrate.execution.exchange.arranging import Arranger
from tests.oracle import assert_same_values, computed, deferred, partitioned

KEYS = {
    "int64": [-(2**63), 2**63 - 1, 2**63 - 2, 0, 7],
    "uint64": [0, 2**64 - 1, 2**63, 2**63 + 1],
    "float64": [0.0, -0.0, math.nan, -math.nan, math.inf, -1.5, 2.5],
    "bool": [True, False],
    "string": ["", "a", "ab", "B", "é"],
}


def column(random, type, count):
    missing = random.choice([0, 0.3])
    values = [
        None if random.random() < missing else random.choice(KEYS[type]) for _ in range(count)
    ]
    present = np.array([x is not None for x in values], bool)
    filled = [KEYS[type][0] if x is None else x for x in [*values, None]]
    array = ak.Array(filled if type == "string" else np.array(filled, type))[:-1]
    return array.mask[present] if missing else array


def table(random, types):
    count = random.choice([0, 1, 30, 30])
    keys = {f"k{k}": column(random, type, count) for k, type in enumerate(types)}
    lists = ak.unflatten(np.arange(count * (count - 1) // 2), np.arange(count))
    return ak.zip({**keys, "n": np.arange(count), "lists": lists}, depth_limit=1)


def forms(random, rows):
    """The same rows eager, deferred, in one partition and in several, some of them empty."""
    edges = sorted(random.randint(0, len(rows)) for _ in range(random.randint(1, 4)))
    return sr.from_awkward(rows), deferred(rows), partitioned(rows), partitioned(rows, *edges)


def compare(first, second, ascending):
    for a, b, is_up in zip(first, second, ascending, strict=True):
        if a is None or b is None:
            order = (a is None) - (b is None)
        else:
            a, b = (
                (x != x, 0 if x != x else x.encode() if isinstance(x, str) else x) for x in (a, b)
            )
            order = ((a > b) - (a < b)) * (1 if is_up else -1)
        if order:
            return order
    return 0


def by_keys(names, ascending):
    return functools.cmp_to_key(
        lambda *rows: compare(*([x[k] for k in names] for x in rows), ascending)
    )


@pytest.mark.parametrize("seed", range(6))
def test_sorts_groups_and_joins_agree_with_python(seed):
    random = Random(seed)
    types = random.choices(list(KEYS), k=random.randint(1, 2))
    rows, other = table(random, types), table(random, types)
    names, ascending = rows.fields[: len(types)], [random.random() < 0.5 for _ in types]
    rising = by_keys(names, [True] * len(names))
    ordered = [x["n"] for x in sorted(rows.to_list(), key=by_keys(names, ascending))]
    groups = []
    for row in sorted(rows.to_list(), key=rising):
        groups += [[]] * (not groups or rising(groups[-1][0]) != rising(row))
        groups[-1] = [*groups[-1], row]
    joined = [
        None
        if None in map(x.get, names)
        else [y["lists"] for y in other.to_list() if rising(x) == rising(y)]
        for x in rows.to_list()
    ]
    tables = forms(random, other)
    for k, x in enumerate(forms(random, rows)):
        in_order, grouped = sr.sort_by(x, names, ascending), sr.group_by(x, x[names])
        compile = random.choice(["never", "never", "always"])
        assert computed(in_order.n, compile).to_list() == ordered
        assert computed(in_order[:4].n, compile).to_list() == ordered[:4]
        assert_same_values(computed(grouped, compile), groups)
        reduced = computed(
            [sr.num(grouped), sr.sum(grouped.n * 2, axis=1), grouped.lists[:, 0]], compile
        )
        expected = [[len(g), sum(2 * y["n"] for y in g), g[0]["lists"]] for g in groups]
        assert [*map(list, zip(*(y.to_list() for y in reduced), strict=True))] == expected
        for y in (tables[0], tables[3]) if k != 1 else tables[:1]:
            assert computed(sr.join(x[names], y.lists, on=y[names]), compile).to_list() == joined


def test_eager_arrays_on_each_backend(backend):
    x = sr.to_backend(sr.Array({"k": [2, 1, 2], "v": [1.0, 2.0, 3.0]}), backend)
    assert sr.sort_by(x, "k", ascending=False).v.to_list() == [1, 3, 2]
    assert sr.sum(sr.group_by(x, "k").v, axis=1).to_list() == [2, 4]
    assert sr.join(x.k, x, on="k").v.to_list() == [[1, 3], [2], [1, 3]]


@pytest.mark.parametrize("parts", [1, 3])
def test_keys_at_any_depth(parts):
    names = sr.from_awkward(ak.zip({"id": [1, 2, 3], "name": ["a", "b", "c"]}), parts)
    keys = sr.from_awkward([[3, None, 9], None, [], [1, 1]], parts)
    found = sr.firsts(sr.join(keys, names, on="id").name, axis=2)
    assert found.compute().to_list() == [["c", None, None], None, [], ["a", "a"]]


@pytest.mark.parametrize(
    ("keys", "stored", "found"),
    [
        (np.int64([-1, 5, 2**53 + 1]), np.uint64([2**64 - 1, 5]), [0, 1, 0]),
        (np.uint64([2**64 - 1, 5]), np.int64([-1, 5]), [0, 1]),
        (np.int64([2**53 + 1, 2**63 - 1, 2]), np.float64([2**53, 2**63, 2]), [0, 0, 1]),
        (np.float64([2**63, 2.5, 2, np.nan]), np.int64([2**63 - 1, 2, 0]), [0, 0, 1, 0]),
        (np.float64([0.1, 0.5, np.nan]), np.float32([0.1, 0.5, np.nan]), [0, 1, 1]),
        (np.int64([257, 1]), np.int8([1]), [0, 1]),
        (np.array([1000, 1001], "M8[ms]"), np.array([1], "M8[s]"), [1, 0]),
        (np.array([2**55, 1, "NaT"], "M8[s]"), np.array([0, 10**9, "NaT"], "M8[ns]"), [0, 1, 1]),
        (np.array([0, 1], "m8[D]"), np.array([0, 1], "m8[as]"), [1, 0]),
        (np.array([4, 3], "m8[3s]"), np.array([6, 4], "m8[2s]"), [1, 0]),
        (np.array([31, 32], "M8[D]"), np.array([1], "M8[M]"), [1, 0]),
        (["é", "b"], ["é".encode(), b"c"], [1, 0]),
        (["ab", "b"], sr.from_arrow(pa.array([b"ab", b"bb"], pa.binary(2))), [1, 0]),
    ],
)
def test_keys_of_other_types_match_by_their_exact_values(keys, stored, found):
    for ours in (sr.Array(keys), sr.from_awkward(keys, 2)):
        assert computed(sr.num(sr.join(ours, stored, on=stored)), "always").to_list() == found


@pytest.fixture
def moved(monkeypatch):
    """For each new partition, how many rows arrive, and the names of their columns."""
    seen, arrange = [], Arranger.after_moving

    def after_moving(self, counts, pieces):
        names = {key.column for x in pieces for key in x.buffers if key.path[0] == "rows"}
        seen.append((sum(x.rows for x in pieces), names))
        return arrange(self, counts, pieces)

    monkeypatch.setattr(Arranger, "after_moving", after_moving)
    return seen


@pytest.fixture
def skewed():
    values = np.random.default_rng(0).normal(size=4000)
    rows = ak.zip(
        {"key": np.arange(4000) % 100 // 98, "x": ak.mask(values, values > -1), "y": values}
    )
    return rows, sr.from_awkward(rows, 4)


def test_groups_that_are_only_reduced_send_one_row_from_each_partition(moved, skewed):
    rows, lazy = skewed
    reducers = [ak.sum, ak.max, ak.mean, ak.std, ak.count]

    def reduced(groups):
        return [f(np.exp(groups.x) * groups.y, axis=1) for f in reducers] + [ak.firsts(groups.key)]

    expected = reduced(ak.unflatten(rows[ak.argsort(rows.key)], [3920, 80]))
    for ours, theirs in zip(computed(reduced(sr.group_by(lazy, "key"))), expected, strict=True):
        assert_same_values(ours, theirs)
    assert sum(count for count, _ in moved) == 8


def test_what_depends_on_its_group_is_worked_out_after_moving(skewed):
    rows, lazy = skewed

    def reduced(groups):
        centred = groups.y - ak.mean(groups.y, axis=1)
        late = ak.sum(groups.y * ak.local_index(groups.y), axis=1)
        return [ak.max(centred, axis=1), ak.argmax(groups.y, axis=1), late, groups.y[:, 1]]

    expected = reduced(ak.unflatten(rows[ak.argsort(rows.key)], [3920, 80]))
    for ours, theirs in zip(computed(reduced(sr.group_by(lazy, "key"))), expected, strict=True):
        assert_same_values(ours, theirs)


def test_a_sort_moves_the_columns_in_use_and_spreads_a_common_key(moved, skewed):
    rows, lazy = skewed
    ordered = sr.sort_by(lazy, "key")
    assert ordered.npartitions == 4
    assert computed(ordered.y).to_list() == rows.y[ak.argsort(rows.key)].to_list()
    assert all(800 < count < 1200 and names == {"rows.y"} for count, names in moved)


def test_the_first_rows_of_a_sort_are_all_that_move(moved, skewed):
    rows, lazy = skewed
    best = (2 * sr.sort_by(lazy, "y", ascending=False).y)[:3]
    assert computed(best).to_list() == (2 * np.sort(rows.y.to_numpy())[:-4:-1]).tolist()
    assert [count for count, _ in moved] == [12]


@pytest.mark.parametrize("scheduler", ["sync", "cluster"])
def test_dask_moves_the_rows(scheduler, request):
    scheduler = request.getfixturevalue("cluster_client") if scheduler == "cluster" else scheduler
    keys = np.random.default_rng(1).integers(0, 50, 400)
    rows = sr.from_awkward(ak.zip({"key": keys, "n": np.arange(400)}), 4)
    order = np.argsort(keys, stable=True)
    ours = sr.compute(
        sr.sort_by(rows, "key").n, sr.join(rows.n, rows.key, rows.n)[:, 0], scheduler=scheduler
    )
    assert [x.to_list() for x in ours] == [order.tolist(), keys.tolist()]


def test_batches_come_from_dasks_shuffle():
    batches = sr.sort(sr.from_awkward(np.arange(26)[::-1], 13)).iter_batches(20)
    assert [x.to_list() for x in batches] == [[*range(20)], [*range(20, 26)]]


def test_moved_rows_agree_with_a_function_that_draws_random_numbers():
    def draw(rows):
        return np.random.default_rng().integers(0, 30, len(rows))

    x = sr.from_awkward(np.arange(30), 3)
    y = sr.map_rows(draw, x, type="int64")
    uses = [
        lambda x, y: y[::-1],
        lambda x, y: x[y],
        lambda x, y: y[np.argsort(y)],
        lambda x, y: np.unique(y, return_inverse=True)[1],
        lambda x, y: y - np.median(y),
    ]
    drawn, *found = computed([y, *(use(x, y) for use in uses)])
    for use, ours in zip(uses, found, strict=True):
        assert ours.to_list() == use(np.arange(30), drawn.to_numpy()).tolist()


def test_the_gradient_of_sums_of_groups():
    rows = sr.from_awkward(ak.zip({"key": [1, 2, 1, 2], "x": [1.0, 2.0, 3.0, 4.0]}), 2)
    groups = sr.group_by(rows, "key")
    slope = sr.grad(lambda p: sr.sum(sr.sum(groups.x * p[0], axis=1) ** 2))
    assert slope(np.array([0.5])).tolist() == [4**2 + 6**2]


def test_lists_that_turn_out_regular_still_do_after_moving():
    pairs = sr.to_regular(sr.from_awkward([[1, 2], [3, 4], [5, 6]], 2))
    keys = sr.from_awkward([1, 0, 1], 2)
    groups = sr.group_by(pairs, keys)
    moved = computed([pairs[keys], pairs[::-1], groups, groups[:, 0]])
    types = ["3 * 2 * int64", "3 * 2 * int64", "2 * var * 2 * int64", "2 * 2 * int64"]
    assert [str(x.type) for x in moved] == types


def test_the_first_rows_of_a_sort_can_follow_their_references():
    sr.register_behavior("SortedOrder")(type("SortedOrder", (), {"__links_fields__": True}))
    rows = [{"id": -k, "boxes": [{"kg": k}], "items": [{"box": 0}]} for k in range(4)]
    orders = sr.sort_by(sr.Array(rows, with_name="SortedOrder").repartition(npartitions=2), "id")
    assert computed(sr.follow(orders["items"][:2], "boxes", "box").kg).to_list() == [[3], [2]]


def test_dask_knows_the_size_of_rows_on_their_way():
    graph = dict(sr.sort(sr.from_awkward(np.arange(90_000), 3)).__dask_graph__())
    blocks = dask.get(graph, [key for key in graph if key[0].startswith("rechunk-merge")])
    assert sum(map(sizeof, blocks)) >= 8 * 90_000


def test_tasks_do_not_grow_as_the_square_of_the_partitions():
    def tasks(partitions):
        return len(dict(sr.sort(sr.from_awkward(np.arange(1000), partitions)).__dask_graph__()))

    assert tasks(400) < 9 * tasks(100)


def test_a_batch_run_groups_each_dataset(tmp_path):
    ak.to_parquet(ak.zip({"key": [2, 1, 2, 1]}), tmp_path / "a.parquet", row_group_size=2)
    fileset, options = {"a": [tmp_path / "a.parquet"]}, {"rows_per_partition": 2}
    result = sr.run(lambda events: sr.group_by(events, "key").key, fileset, **options)
    assert result.outputs["a"].to_list() == [[1, 1], [2, 2]]


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda x: sr.sort_by(x, x.lists), TypeError, "sr.flatten"),
        (lambda x: sr.sort_by(x, "n", ascending=[True, False]), ValueError, "a list of 1"),
        (lambda x: sr.group_by(x, x.n[:1]), ValueError, "2 rows, but 1 keys"),
        (lambda x: sr.join(["a"], x, on="n"), TypeError, "string with keys of type int64"),
    ],
)
def test_mistakes_are_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call(sr.Array({"n": [1, 2], "lists": [[1], []]}))
