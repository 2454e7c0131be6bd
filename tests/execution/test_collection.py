import collections
import dataclasses
import gc
import logging
import pickle
import threading

import dask
import dask.array as da
import numpy as np
import pytest

import serrate as sr
from serrate.backends.tracer import TYPETRACER as XP
from serrate.execution.lazy_pickle import LazyPickle
from serrate.execution.sources.memory import MemorySource
from serrate.execution.worker.partial import Partial, Results
from serrate.ir.opaque import Opaque
from tests.execution.helpers import Lazy, column, leaf, not_negative, record, total

EDGES = [0, 4, 4, 10]


@pytest.fixture(params=["sync", "threads", "distributed"])
def scheduler(request):
    on_cluster = request.param == "distributed"
    chosen = request.getfixturevalue("cluster_client") if on_cluster else request.param
    with dask.config.set(scheduler=chosen):
        yield


def reads(log):
    return len(list(log.iterdir()))


def mixed(log):
    x = column(np.arange(10), EDGES, log=log)
    ours = [Lazy(total(XP.multiply(x, k))) for k in (1, 2, 3)]
    return ours[0], dask.delayed(abs)(-7), ours[1], da.ones(4, chunks=2).sum(), ours[2]


@pytest.mark.parametrize("compute", [dask.compute, sr.compute])
def test_results_keep_their_order_and_share_one_read(scheduler, compute, tmp_path):
    assert compute(*mixed(tmp_path)) == (45, 7, 90, 4, 135)
    assert reads(tmp_path) == 3


def test_client_compute_keeps_the_order_and_shares_one_read(cluster_client, tmp_path):
    assert cluster_client.gather(cluster_client.compute(mixed(tmp_path))) == [45, 7, 90, 4, 135]
    assert reads(tmp_path) == 3


def test_an_output_can_be_computed_again_with_others_while_its_future_is_held(cluster_client):
    x = column(np.arange(10), EDGES)
    first, second = Lazy(total(x)), Lazy(XP.total(x.length))
    logged = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = logged.append
    logging.getLogger("distributed.scheduler").addHandler(handler)
    try:
        held = cluster_client.compute(first)
        assert held.result() == 45
        assert cluster_client.compute([first, second], sync=True) == [45, 10]
        assert cluster_client.compute(first).result() == 45
    finally:
        logging.getLogger("distributed.scheduler").removeHandler(handler)
    assert [record.getMessage() for record in logged] == []


def test_the_process_scheduler_runs_closures_and_shares_one_read(tmp_path):
    x = column(np.arange(10), EDGES, log=tmp_path)
    (y,) = XP.call(Opaque("double", lambda values: [2 * values], (x.dtype,)), x)
    outputs = Lazy(total(x)), dask.delayed(abs)(-7), Lazy(total(y))
    assert dask.compute(*outputs, scheduler="processes", num_workers=1) == (45, 7, 90)
    assert reads(tmp_path) == 3


def test_functions_need_not_be_picklable_within_one_process():
    lock = threading.Lock()
    x = column([1, 2], [0, 1, 2])
    (y,) = XP.call(Opaque("locked", lambda values: [values + lock.locked()], (x.dtype,)), x)
    assert Lazy(y).compute(scheduler="threads").tolist() == [1, 2]


def test_computing_together_does_not_bind_later_computations():
    x = column([1, -1], [0, 2])
    good, bad = Lazy(total(x)), Lazy(not_negative(x))
    with pytest.raises(ValueError, match="negative"):
        dask.compute(good, bad, scheduler="sync")
    assert dask.compute(good, scheduler="sync") == (0,)


def test_containers_and_eager_values_pass_through():
    pair = collections.namedtuple("pair", "a b")
    lazy, eager = Lazy(total(column(np.arange(10), EDGES))), Lazy()
    results = sr.compute({"x": [lazy, "text"], "y": pair(lazy, eager)}, None, scheduler="sync")
    assert results == ({"x": [45, "text"], "y": pair(45, eager)}, None)
    assert sr.compute() == ()
    assert not dask.is_dask_collection(eager)
    assert eager.compute() is eager


def test_every_kind_of_dataclass_field_is_computed():
    @dataclasses.dataclass(frozen=True)
    class Sums:
        named: object = dataclasses.field(kw_only=True)
        plain: object
        later: object = dataclasses.field(init=False)

    first, second, third = (Lazy(total(column(np.arange(10) * k, EDGES))) for k in (1, 2, 3))
    sums = Sums(second, named=first)
    object.__setattr__(sums, "later", third)
    (result,) = sr.compute(sums, scheduler="sync")
    assert dataclasses.astuple(result) == (45, 90, 135)


def test_a_lazy_value_can_be_passed_to_delayed(scheduler):
    x = column(np.arange(10), EDGES)
    difference = dask.delayed(np.subtract)(Lazy(total(x)), Lazy(XP.total(x.length)))
    assert difference.compute() == 35
    assert dask.delayed(sum)([Lazy(total(x)), Lazy(XP.total(x.length))]).compute() == 55


def test_unoptimised_graphs_are_complete(scheduler):
    x = column(np.arange(10), EDGES)
    assert dask.compute(Lazy(total(x)), Lazy(XP.total(x.length)), optimize_graph=False) == (45, 10)


def test_keys_follow_what_an_object_now_stands_for():
    x = column(np.arange(10), EDGES)
    keys = Lazy(total(x)).__dask_keys__()
    gc.collect()
    lazy = Lazy(total(x))
    assert lazy.__dask_keys__() == keys
    lazy.nodes = (total(XP.add(x, 1)),)
    assert lazy.__dask_keys__() != keys
    assert dask.compute(lazy, scheduler="sync") == (55,)


def test_persisting_what_has_no_partitions_computes_it(scheduler):
    assert dask.persist(Lazy(total(column(np.arange(10), EDGES)))) == (45,)


def test_sums_are_the_same_to_the_bit_on_every_scheduler(cluster_client):
    values = np.random.default_rng(0).lognormal(sigma=10, size=700)
    lazy = Lazy(total(column(values, range(0, 701, 10))))
    sums = {lazy.compute(scheduler=each) for each in ("sync", "threads", cluster_client)}
    assert len(sums) == 1
    assert sums.pop() == pytest.approx(values.sum(), rel=1e-12)


def test_errors_keep_their_class_and_place(scheduler):
    with pytest.raises(ValueError, match=r"-3 is negative\n  helpers.py.*\n  in part-1, row 1\n"):
        Lazy(not_negative(column([1, 2, -3], [0, 1, 3]))).compute()


def test_the_report_accounts_for_each_partition(cluster_client):
    x = column(np.arange(10), EDGES)
    (result,), report = sr.compute(Lazy(XP.add(x, total(x))), report=True, scheduler=cluster_client)
    assert result.tolist() == list(range(45, 55))
    assert [(p.stage, p.partition, p.rows, p.file) for p in report.partitions] == [
        (stage, *rest)
        for stage in (1, 2)
        for rest in [(0, 4, "part-0"), (1, 0, None), (2, 6, "part-2")]
    ]
    for p in report.partitions:
        assert p.worker in cluster_client.nthreads()
        assert (p.backend, p.device) == ("numpy", "cpu")
        assert min(p.read_seconds, p.compute_seconds) > 0
        assert p.seconds == pytest.approx(p.read_seconds + p.compile_seconds + p.compute_seconds)


def test_the_backend_is_the_argument_or_else_the_workers_setting(cluster_client):
    lazy = Lazy(total(column([1, 2], [0, 2])))
    cluster_client.run(lambda: dask.config.set({"serrate.backend": "abacus"}) and None)
    try:
        with pytest.raises(ValueError, match="no backend 'abacus'"):
            lazy.compute(scheduler=cluster_client)
        assert lazy.compute(backend="numpy", scheduler=cluster_client) == 3
    finally:
        cluster_client.run(lambda: dask.config.set({"serrate.backend": "auto"}) and None)


def test_the_clients_settings_reach_the_workers(cluster_client):
    lazy = Lazy(XP.add(column(np.arange(10), EDGES), 1))
    with dask.config.set({"serrate.memory-limit": 1}):
        future = cluster_client.compute(lazy)
    with pytest.raises(MemoryError, match="the limit is 1 B"):
        future.result()


@pytest.mark.parametrize(
    ("name", "value"), [("compile", True), ("memory-limit", "lots"), ("memory-limit", 0)]
)
def test_bad_settings_are_refused(name, value):
    with dask.config.set({f"serrate.{name}": value}), pytest.raises(ValueError, match=name):
        Lazy(column([1], [0, 1])).compute()


def test_a_graph_carries_only_the_buffers_that_it_needs():
    layout = record(small=leaf(np.zeros(100_000, np.int8)), large=leaf(np.zeros(100_000)))
    small = MemorySource(layout, [0, 50_000, 100_000]).trace().field("small").data
    assert 100_000 < len(pickle.dumps(Lazy(small).__dask_graph__())) < 120_000


def test_a_shipment_is_decoded_once():
    sent = pickle.dumps(LazyPickle(["a program"]))
    assert pickle.loads(sent).open() is pickle.loads(sent).open()


def test_dask_knows_the_size_of_results():
    buffer = np.zeros(10_000)
    assert 160_000 <= dask.sizeof.sizeof(Partial([buffer], [[[buffer]]], np.zeros(0), [])) < 161_000
    assert 80_000 <= dask.sizeof.sizeof(Results({0: buffer})) < 81_000


def test_annotations_reach_the_cluster(cluster_client):
    lazy = Lazy(column(np.arange(10), range(11)))
    for worker in cluster_client.nthreads():
        with dask.annotate(workers=[worker]):
            _, report = sr.compute(lazy, report=True, scheduler=cluster_client)
        assert {partition.worker for partition in report.partitions} == {worker}
