"""A user's function means lazily what it means eagerly."""

import functools
import importlib
import pickle
import random
import sys

import cloudpickle
import dask
import numpy as np
import pytest

import serrate as sr
from serrate.execution.lazy_pickle import _decode
from serrate.execution.user_code.capture import capture
from tests.batch.files import corrupt, write

EAGER = sr.Array([1.0, 2.0, 3.0])
LAZY = EAGER.repartition(npartitions=2)
ROW = "{y: float64, x: float64}"

MAPS = {
    "items": lambda f, x: sr.map_items(f, x, dtype="float64"),
    "rows": lambda f, x: sr.map_rows(f, x, type="float64"),
    "partitions": lambda f, x: sr.map_partitions(f, x, type="float64", keeps_rows=True),
    "model": lambda f, x: sr.physics.Model(lambda: f, type="float64")(x),
}
each_map = pytest.mark.parametrize("apply", MAPS.values(), ids=MAPS)


def totals(arrays, **options):
    return sr.compute([sr.sum(x) for x in arrays], **options)[0]


@each_map
def test_functions_made_in_a_loop_differ(apply):
    assert totals([apply(lambda v: v * k, LAZY) for k in (1, 2, 3)]) == [6, 12, 18]  # noqa: B023


NOTEBOOK = """
import functools
import numpy as np
def helper(v, depth=1): return helper(v, depth - 1) if depth else v * k
class Scale:
    def __call__(self, v): return v * k
    def method(self, v): return v * k
table, results, helpers = np.zeros(1), [], {"up": helper}
for k in (1, 2, 3):
    table[0] = k
    results.append(apply(%s))
"""


@pytest.mark.parametrize(
    "function",
    [
        *("helper", "lambda v: helper(v)", "lambda v: v * table", "lambda v, t=table: v * t"),
        *("functools.partial(np.multiply, table)", "np.vectorize(helper)", "Scale()"),
        *("Scale().method", "lambda v: eval('v * k')", "lambda v: helpers['up'](v)"),
    ],
)
def test_globals_and_arrays_are_those_at_the_call(function):
    for x in (EAGER, LAZY):
        scope = {"__name__": "notebook", "apply": functools.partial(MAPS["items"], x=x)}
        exec(NOTEBOOK % function, scope)
        assert totals(scope["results"]) == [6, 12, 18]


def test_arrays_among_the_arguments_are_those_at_the_call():
    table = np.ones(1)
    results = [
        sr.map_items(lambda v, t: v * t, LAZY, t=table, dtype="float64"),
        sr.map_partitions(lambda v, t: v * t[0], LAZY, table),
        sr.from_map(lambda t: t * 6, [table], type="float64"),
    ]
    table[0] = 100
    assert totals(results) == [6, 6, 6]


def test_other_objects_are_shared_and_an_unchanged_array_is_copied_once():
    seen, table = [], np.ones(3)
    first, second = (capture(lambda: seen.append(table)) for _ in range(2))
    first(), second()
    assert seen[0] is seen[1] is not table


class Variation:
    shift = None

    def apply(self, values):
        return values * self.shift


@each_map
@pytest.mark.parametrize("is_sent", [False, True])
def test_an_object_that_is_changed_for_each_call_is_refused(apply, is_sent):
    config, variation, results = {}, Variation(), []
    for shift in (1, 2):
        config["shift"] = variation.shift = shift
        results.append([apply(f, LAZY) for f in (lambda v: v * config["shift"], variation.apply)])
    assert totals(results[1]) == [12, 12]
    with pytest.raises(ValueError, match=r"'shift'.*no longer 1"):
        on_a_worker_each(results[0][0]) if is_sent else results[0][0].compute()


def test_an_attribute_that_is_changed_for_each_dataset_is_refused(tmp_path):
    variation = Variation()

    def analysis(events):
        variation.shift = int(events.metadata["dataset"])
        return sr.sum(MAPS["items"](variation.apply, events.x))

    with pytest.raises(ValueError, match="'shift'"):
        sr.run(analysis, {name: [write(tmp_path, 0)] for name in "12"})


def test_a_function_may_change_its_own_objects_and_others_may_change_the_rest():
    state = {"calls": 0, "label": "a"}

    def counted(values):
        state["calls"] += 1
        return values

    first = MAPS["items"](counted, LAZY)
    first.compute(scheduler="sync")
    state["label"] = "b"
    assert totals([first, MAPS["items"](counted, LAZY)], scheduler="sync") == [6, 6]
    assert state["calls"] == 6


def test_a_modules_function_travels_with_its_bindings_even_beside_a_lock(tmp_path, monkeypatch):
    code = "import threading\nlock, k = threading.Lock(), 1\ndef f(v):\n with lock: return v * k"
    (tmp_path / "locked.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("locked")
    module.k = 2
    captured = capture(module.f)
    module.k = 3
    assert pickle.loads(cloudpickle.dumps(captured))(10) == 20
    del sys.modules["locked"]


def noise(values):
    return np.random.default_rng().normal(size=len(values))


def zeros(rows=3000):
    return sr.Array(np.zeros(rows)).repartition(npartitions=3)


@each_map
@pytest.mark.parametrize("compile", ["never", "always"])
def test_random_values_are_the_same_in_every_stage(apply, compile):
    y = apply(noise, zeros())
    centred = y - sr.mean(y)
    with dask.config.set({"serrate.compile": compile}):
        values, scaled = map(np.asarray, sr.compute(y, centred / sr.std(centred)))
    np.testing.assert_allclose(scaled, (values - values.mean()) / values.std(), atol=1e-9)


def test_stages_may_cut_their_tiles_in_different_places():
    def lists(rows):
        return [noise(range(k % 3)).tolist() for k in range(len(rows))]

    x = zeros(30_000)
    y = sr.map_rows(lists, x, type="var * float64")
    z = sr.map_items(lambda v: v + noise(v), y, dtype="float64")
    wide = sr.sum(sr.combinations(sr.concatenate([y, z - sr.mean(z)] * 4, axis=1), 2)["0"], axis=1)
    with dask.config.set({"serrate.memory-limit": "400kB", "serrate.compile": "never"}):
        y, z, wide = sr.compute(y, z, wide)
    pairs = sr.combinations(sr.concatenate([y, z - sr.mean(z)] * 4, axis=1), 2)
    np.testing.assert_allclose(np.asarray(wide), np.asarray(sr.sum(pairs["0"], axis=1)), atol=1e-9)


def test_random_values_are_the_same_in_neighbouring_rows_and_in_each_link():
    y = MAPS["items"](noise, sr.concatenate([zeros(30), zeros(60)]))
    assert sr.sum(y - sr.mean(y)).compute() == pytest.approx(0, abs=1e-9)
    for y in (MAPS["items"](noise, zeros()), sr.map_partitions(noise, zeros(), type="float64")):
        values, steps = map(np.asarray, sr.compute(y, y[1:] - y[:-1]))
        np.testing.assert_array_equal(steps, np.diff(values))


def test_rows_that_are_joined_twice_draw_twice():
    y = MAPS["items"](noise, sr.concatenate([zeros(30)] * 3))
    values, rest = sr.compute(y, sr.sum(y - sr.mean(y)))
    assert (len(set(values.to_list())), rest) == (90, pytest.approx(0, abs=1e-9))


def on_a_worker_each(array):
    """Return the rows, with each partition's tasks unpickled as if by a process of their own."""
    rows = []
    for sent in map(cloudpickle.dumps, array.to_delayed()):
        _decode.cache_clear()
        rows += pickle.loads(sent).compute(scheduler="sync").to_list()
    return rows


def test_workers_do_not_repeat_one_anothers_random_numbers():
    new, old, python = np.random.default_rng(1), np.random.RandomState(1), random.Random(1)
    functions = [new.normal, old.normal, np.random.normal, lambda v: [python.random() for _ in v]]
    for function in functions:
        assert len(set(on_a_worker_each(MAPS["items"](function, zeros(30))))) == 30
    shared = sr.from_map(lambda rng: rng.random(5), [new] * 3, type="float64")
    assert len(set(on_a_worker_each(shared))) == 15


def test_a_partitions_own_generator_keeps_its_seed():
    rows = sr.from_map(lambda x: x.random(1), map(np.random.default_rng, [1, 2]), type="float64")
    assert on_a_worker_each(rows) == [np.random.default_rng(k).random() for k in (1, 2)]


def test_a_dask_array_refuses_rows_that_differ_from_those_counted():
    lengths = iter(range(9))
    rows = sr.from_map(lambda _: np.zeros(next(lengths)), [0], type="float64")
    with pytest.raises(ValueError, match="when they were counted"):
        sr.to_dask_array(rows, lengths=True).compute()


def test_a_source_that_draws_random_rows_is_made_once():
    x = zeros()
    made = sr.from_map(lambda n: {"y": noise(range(n)), "x": np.zeros(n)}, [5, 7], type=ROW)
    for rows in (made, sr.zip({"y": MAPS["items"](noise, x), "x": x})):
        for each in (rows, rows.repartition(npartitions=4)):
            assert sr.sum(each.y + each.x - sr.mean(each.y)).compute() == pytest.approx(0, abs=1e-9)


def test_a_function_needed_with_two_partitionings_must_repeat_itself():
    def differences(y):
        return [y - y.repartition(npartitions=2), y.repartition(2) - y.repartition(4)]

    y = MAPS["items"](noise, zeros())
    for difference in differences(y):
        with pytest.raises(ValueError, match="other values each time"):
            difference.compute()
    for same in (y.persist(), MAPS["items"](np.cos, zeros())):
        assert totals(map(abs, differences(same))) == [0, 0]


def test_a_source_needed_with_two_partitionings_must_repeat_itself():
    y, same = (sr.from_map(f, [5, 7], type="float64") for f in (np.random.random, np.ones))
    for difference in (y - y.repartition(3), y.repartition(3) - y.repartition(4)):
        with pytest.raises(ValueError, match="other values each time"):
            difference.compute()
    assert (same - same.repartition(3)).compute().to_list() == [0] * 12


def total(x):
    return float(sr.sum(x))


TOGETHER = {
    "dask arrays": lambda y: dask.compute(y.to_dask_array().sum(), (-y).to_dask_array().sum()),
    "delayed": lambda y: dask.compute(dask.delayed(total)(y), dask.delayed(total)(-y)),
    "unoptimised": lambda y: dask.compute(sr.sum(y), sr.sum(-y), optimize_graph=False),
    "there and back": lambda y: sr.compute(
        sr.sum(y), sr.sum(-sr.from_dask_array(y.to_dask_array()))
    ),
    "itself": lambda y: dask.compute(y, y.to_dask_array()),
    "two kinds": lambda y: dask.compute(y.to_dask_array(), dask.delayed(np.hstack)(y.to_delayed())),
    "mixed in dask": lambda y: dask.compute(sr.sum(y), (-y).to_dask_array().sum()),
    "mixed in Serrate": lambda y: sr.compute(sr.sum(y), (-y).to_dask_array().sum()),
}


@pytest.mark.parametrize("together", TOGETHER.values(), ids=TOGETHER)
@pytest.mark.parametrize(
    "made_by",
    [lambda f: MAPS["items"](f, zeros()), lambda f: sr.from_map(f, [[0.0]], type="float64")],
)
def test_arrays_that_dask_is_given_apart_cannot_draw_different_values(together, made_by):
    y = made_by(noise)
    with pytest.raises(ValueError, match=r"other values each time.*\n.*persist"):
        together(y)
    for same in (y.persist(), made_by(np.cos)):
        first, second = (abs(np.sum(np.asarray(x))) for x in together(same))
        assert first == pytest.approx(second)


@pytest.mark.parametrize("scheduler", ["sync", "threads", "cluster"])
def test_a_graph_that_is_done_with_is_no_obstacle(scheduler, request):
    scheduler = request.getfixturevalue("cluster_client") if scheduler == "cluster" else scheduler
    with dask.config.set(scheduler=scheduler):
        assert len(set(separate_totals(MAPS["items"](noise, zeros())))) == 6


def separate_totals(y):
    totals = [*dask.compute(sr.sum(y)), *dask.compute(sr.sum(y + 0))]
    totals.append((y * 1).to_dask_array().sum().compute())
    kept = y.to_dask_array()
    totals += [kept.sum().compute(), sr.sum(y).compute(), sr.sum(y.persist()).compute()]
    return totals


def test_numba_functions_made_in_a_loop_differ():
    numba = pytest.importorskip("numba")
    kernels = [MAPS["items"](numba.njit(lambda v: v * k), LAZY) for k in (1, 2)]  # noqa: B023
    assert totals(kernels) == [6, 12]


def test_results_that_are_lost_and_come_back_different_are_refused():
    y = MAPS["items"](noise, zeros())
    total = sr.sum(y - sr.mean(y))
    graph = dict(total.__dask_graph__())
    (first,) = {key for key in graph if key[0].startswith("serrate-checksums") and key[1] == 0}
    graph[first] = dask.task_spec.DataNode(first, dask.get(graph, first))
    with pytest.raises(RuntimeError, match="lost with a worker"):
        dask.get(graph, total.__dask_keys__())


def centred_noise(events):
    y = MAPS["items"](noise, events.x)
    return {"y": y, "rest": sr.sum(y - sr.mean(y))}


def test_a_resumed_run_goes_on_with_the_values_that_it_saved(tmp_path):
    files = {"a": [write(tmp_path, k) for k in range(2)]}
    run = functools.partial(sr.run, centred_noise, files, checkpoint=tmp_path / "saved")
    assert [run().report.reused for _ in range(2)] == [0, 4]
    for entry in list((tmp_path / "saved").rglob("*.partial")):
        entry.unlink(missing_ok=True)
        outputs = run().outputs["a"]
        assert outputs["rest"] == pytest.approx(0, abs=1e-9)


def test_a_partition_that_only_the_first_stage_cannot_read_is_skipped(tmp_path):
    files = [write(tmp_path, k) for k in range(2)]
    corrupt(files[0], 0, 1)

    def analysis(events):
        y = MAPS["items"](lambda a: noise(a), events.y)
        return sr.sum(y - sr.mean(y) + 0 * events.x)

    with pytest.warns(RuntimeWarning, match="skipped"):
        result = sr.run(analysis, {"a": files}, on_bad_file="skip")
    assert (result.outputs["a"], result.report.rows) == (pytest.approx(0, abs=1e-9), {"a": 40})
