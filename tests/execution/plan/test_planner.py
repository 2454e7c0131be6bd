import pickle
import re

import dask
import numpy as np
import pytest

import serrate as sr
from serrate.backends.tracer import TYPETRACER as XP
from serrate.execution.dask.job import bind, combining_tasks
from serrate.execution.plan.planner import make_plan
from serrate.execution.settings import Settings
from serrate.execution.sources.memory import MemorySource
from serrate.ir import build
from serrate.ir.opaque import Opaque
from tests.execution.helpers import Lazy, column, leaf, lists, record, row_numbers, total

VALUES = np.arange(20.0) ** 2 % 17
PARTITIONINGS = [[0, 20], [0, 0, 7, 7, 20, 20], list(range(21))]


def stage_count(*nodes):
    return len(make_plan(nodes)[0].stages)


@pytest.mark.parametrize("edges", PARTITIONINGS)
def test_reductions_enter_later_stages(edges):
    x = column(VALUES, edges, chunk_rows=3)
    centred = XP.subtract(x, XP.divide(total(x), XP.total(x.length)))
    deviation = XP.map("sqrt", XP.divide(total(XP.multiply(centred, centred)), XP.total(x.length)))
    scaled = XP.divide(centred, deviation)
    assert stage_count(scaled) == 3
    np.testing.assert_allclose(Lazy(scaled).compute(), (VALUES - VALUES.mean()) / VALUES.std())


@pytest.mark.parametrize("edges", PARTITIONINGS)
def test_before_counts_across_partitions_and_tiles(edges):
    x = column(VALUES, edges, chunk_rows=3)
    odd_rows = XP.positions(XP.equal(XP.remainder(row_numbers(x.length), 2), 1))
    numbers, renumbered = Lazy(row_numbers(x.length), row_numbers(odd_rows.length)).compute()
    assert numbers.tolist() == list(range(20))
    assert renumbered.tolist() == list(range(10))


@pytest.mark.parametrize("edges", PARTITIONINGS)
def test_a_gathered_buffer_can_size_and_index_a_later_stage(edges):
    x = column(VALUES, edges, chunk_rows=3)
    everything = XP.gather(x)
    offsets = XP.concat([XP.zeros(1), XP.full(1, everything.length)])
    ordered = XP.take(everything, XP.argsort(everything, offsets))
    counts = XP.accumulate(XP.searchsorted(ordered, x), XP.full(x.length, 1), ordered.length)
    expected = np.bincount(np.sort(VALUES).searchsorted(VALUES), minlength=20)
    np.testing.assert_array_equal(
        Lazy(XP.add(counts, ordered)).compute(), expected + np.sort(VALUES)
    )


def test_outputs_that_need_no_source_are_computed():
    assert Lazy(XP.add(XP.arange(3), 1)).compute().tolist() == [1, 2, 3]


def test_one_source_can_use_the_results_of_another():
    x, y = column(VALUES, [0, 5, 20]), column([1.0, 2.0], [0, 1, 2])
    outputs = XP.add(y, total(x)), total(y), y
    assert stage_count(*outputs) == 2
    shifted, summed, same = Lazy(*outputs).compute()
    assert (shifted - VALUES.sum()).tolist() == same.tolist() == [1, 2]
    assert summed == 3


def test_task_count_depends_on_neither_operations_nor_outputs():
    x = y = column(VALUES, list(range(21)))
    sums = []
    for k in range(200):
        y = XP.add(y, k)
        sums.append(total(y))
    assert len(Lazy(*sums).__dask_graph__()) == len(Lazy(total(x)).__dask_graph__())


@pytest.mark.parametrize("npartitions", [1, 8, 9, 65])
def test_a_stage_is_a_task_a_partition_and_a_tree(npartitions):
    graph = Lazy(column(np.arange(npartitions), range(npartitions + 1))).__dask_graph__()
    kinds = [dask.utils.key_split(key) for key in graph]
    assert kinds.count("serrate-partition") == npartitions
    assert kinds.count("serrate-combine") + 1 == combining_tasks(npartitions)
    assert kinds.count("serrate-program") == kinds.count("serrate-stage") == 1


def test_a_plan_serves_other_sources_and_parameter_values():
    scale = build.node("parameter", (), ("scale",), np.dtype(np.float64))
    plan, _ = make_plan([XP.add(total(XP.multiply(column([1.0], [0, 1]), scale)), scale)])
    assert b"tests.execution.helpers" not in pickle.dumps(plan)
    for factor, values in [(2.0, VALUES), (3.0, VALUES[:4])]:
        source = MemorySource(leaf(values), [0, 2, len(values)])
        job = bind(plan, [source], {"scale": np.float64(factor)}, {"out": 1}, Settings(), "job")
        assert dask.get(job.tasks(), "out")[0] == [factor * values.sum() + factor]
    with pytest.raises(ValueError, match="'scale' has no value"):
        bind(plan, [source], {}, {"out": 1}, Settings(), "job")


def test_the_same_work_on_two_sources_is_one_program():
    columns = column(VALUES, [0, 20]), column(VALUES, [0, 3, 20])
    stages = make_plan([XP.divide(x, total(x)) for x in columns])[0].stages
    assert len(stages) == 4
    assert len({stage.program for stage in stages}) == 2


def test_a_long_chain_is_planned_pickled_and_run():
    x = column(np.arange(4), [0, 2, 4])
    for _ in range(20_000):
        x = XP.add(x, 1)
    lazy = Lazy(x)
    with dask.config.set({"serrate.compile": "never"}):
        graph, (key,) = pickle.loads(pickle.dumps(lazy.__dask_graph__())), lazy.__dask_keys__()
    assert dask.get(dict(graph), key)[0][0].tolist() == [20_000, 20_001, 20_002, 20_003]


def events():
    jets = lists([2, 0, 1], record(pt=leaf([1.0, 2.0, 3.0]), eta=leaf([4.0, 5.0, 6.0])))
    return MemorySource(record(jets=jets, met=leaf([7.0, 8.0, 9.0])), [0, 1, 3])


def test_only_the_columns_whose_values_matter_are_necessary():
    rows = events().trace()
    jets = rows.field("jets")
    assert sr.necessary_columns(Lazy(jets.counts), 5, Lazy()) == set()
    nested = {"a": [Lazy(total(jets.content.field("pt").data))]}
    assert sr.necessary_columns(nested, Lazy(rows.field("met").data)) == {"jets.pt", "met"}


def test_explain_shows_stages_columns_tasks_and_calls():
    source = events()
    source.structure_columns = lambda keys: ["nJets"]
    pt = source.trace().field("jets").content.field("pt").data
    (called,) = XP.call(Opaque("calibrate", lambda x: [x], (pt.dtype,)), XP.divide(pt, total(pt)))
    text = sr.explain(Lazy(called))
    assert text.startswith("stage 1: 3 rows in memory\n  columns: jets.pt\n")
    assert "stage 2: 3 rows in memory\n  after: finish 1\n" in text
    assert "structure: nJets" in text
    assert "tasks: 2 for partitions, 1 to combine them" in text
    assert "opaque call: calibrate" in text
    assert "kernels:" in text
    assert sr.explain(3).startswith("nothing to compute")


@pytest.mark.parametrize("same_source", [True, False])
def test_explain_names_a_computations_own_lines_and_no_others(same_source):
    def jets():
        return sr.Array([[1.5, 2.5], [], [3.5]]).repartition(npartitions=2)

    def lines(lazy):
        return set(re.findall(r"^ +test_planner.py:.*# (\w+)$", sr.explain(lazy), re.MULTILINE))

    x = jets()
    y = x if same_source else jets()
    first = sr.sum(np.tanh(x * 2), axis=1)  # first
    first.compute()
    second = np.tanh(y * 2)  # second
    second = sr.sum(second, axis=1)  # summed
    filled = sr.hist.Hist.new.Reg(3, 0, 1).Double().fill(second)  # filled
    called = sr.map_items(np.cos, first, dtype=float)  # called
    assert lines(second) == {"second", "summed"}
    assert lines(first) == {"first"}
    assert lines(filled) == {"second", "summed", "filled"}
    assert lines(called) == {"first", "called"}
    assert "opaque call: cos at test_planner.py:" in sr.explain(called)
