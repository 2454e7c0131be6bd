import dataclasses
import subprocess
import sys

import numpy as np
import pytest

from serrate.backends.cpu.step_table import TARGET as CPU
from serrate.backends.cuda.launches import TARGET as GPU
from serrate.compiler.describe import describe
from serrate.compiler.schedule import schedule
from serrate.ir.program import Program
from serrate.ir.source_line import with_current_line
from tests.ir.programs import FAILURE, Inputs, RandomProgram, xp


def loops(*outputs, target=CPU):
    return [step for step in schedule(Program(outputs), target).steps if step.loop is not None]


def stored(steps):
    return {node for step in steps for node in step.writes}


def test_maps_and_takes_of_one_length_are_one_loop_that_stores_only_its_result():
    inputs = Inputs()
    x, index = inputs.buffer(np.ones(3)), inputs.buffer([0])
    result = xp.map("sqrt", xp.add(xp.take(x, index), xp.take(x, xp.add(index, 1))))
    (step,) = loops(result)
    assert step.writes == (result,)


def test_variations_share_a_loop():
    x = Inputs().buffer(np.ones(3))
    up, down = loops(*(xp.greater(xp.multiply(x, scale), 30) for scale in (1.03, 0.97)))
    assert up.loop == down.loop
    assert up.reads != down.reads


def test_the_backend_chooses_which_maps_are_inlined():
    result = xp.add(xp.map("cos", xp.add(Inputs().buffer(np.ones(3)), 1)), 1)
    assert len(loops(result)) == 2
    assert len(loops(result, target=dataclasses.replace(CPU, inlines=lambda _: True))) == 1


def test_long_chains_are_cut_into_few_distinct_loops():
    x = Inputs().buffer(np.ones(3))
    for _ in range(2000):
        x = xp.add(xp.multiply(x, 0.5), x)
    steps = loops(x)
    assert max(len(step.nodes) for step in steps) <= CPU.largest_loop
    assert len({step.loop for step in steps}) <= 3


def test_the_fills_of_many_variations_are_one_loop():
    inputs = Inputs()
    index = inputs.buffer([0])
    x = inputs.buffer([1.0], index.length)
    fills = [xp.accumulate(index, xp.multiply(x, 1 + k / 10), 30) for k in range(20)]
    assert [step.writes for step in loops(*fills, target=GPU)] == [tuple(fills)]
    sums = [xp.accumulate(index, inputs.buffer([1.0], index.length), 30) for _ in range(20)]
    assert [step.writes for step in loops(*sums)] == [tuple(sums)]


def test_a_total_ends_the_loop_that_feeds_it():
    total = xp.sum(xp.greater(Inputs().buffer([1.0]), 0))
    assert [step.writes for step in schedule(Program([total]), CPU).steps] == [(total,)]


def pairs(inputs):
    """Return a costly value of each item, the sums of its pairs, and the offsets of those."""
    counts, offsets, total = inputs.lists([3])
    costly = xp.map("cos", inputs.buffer(np.ones(3), total))
    partners = xp.cumulative_sum(xp.take(counts, xp.expand(offsets, total)))
    first = xp.expand(partners, xp.item(partners, total))
    both = xp.add(xp.take(costly, first), xp.take(costly, xp.add(first, 1)))
    return costly, both, partners


def test_on_a_gpu_pairs_that_are_reduced_are_not_stored_but_what_they_repeat_is():
    costly, both, offsets = pairs(Inputs())
    best = xp.take(both, xp.reduce("argmax", xp.map("exp", both), offsets))
    steps = loops(xp.accumulate(xp.astype(best, int), best, 9), target=GPU)
    assert costly in stored(steps)
    assert [node for node in stored(steps) if node.length is both.length] == []
    assert len(steps) == 3


def test_on_a_gpu_reductions_of_the_same_lists_share_an_inner_loop():
    _, both, offsets = pairs(Inputs())
    *_, last = loops(*(xp.reduce(name, both, offsets) for name in ("min", "sum")), target=GPU)
    assert [len(x.detail.reducers) for x in last.loop.body if x.op == "lists"] == [2]


def test_on_a_gpu_a_compaction_and_its_length_end_the_loop_of_their_mask():
    kept = xp.positions(xp.greater(Inputs().buffer([1.0]), 0))
    (step,) = loops(kept, target=GPU)
    assert {kept, kept.length} < set(step.writes)


def test_nothing_that_a_check_guards_joins_a_loop_before_it():
    inputs = Inputs()
    x, y = inputs.buffer([1]), inputs.buffer([1, 2])
    guarded = xp.sum(xp.check(x, xp.less(y, 9), FAILURE))
    ops = [
        step.nodes[-1].op for step in loops(xp.cumulative_sum(xp.add(x, 1)), guarded, target=GPU)
    ]
    assert ops == ["cumulative_sum", "check", "item"]


@pytest.mark.parametrize("target", [CPU, GPU], ids=["cpu", "gpu"])
def test_each_value_is_written_once_read_while_live_and_then_freed(target):
    for seed in range(50):
        plan = schedule(Program(RandomProgram(seed).outputs), target)
        live, written = set(plan.leaves), set()
        for step in plan.steps:
            assert live.issuperset(step.reads)
            assert written.isdisjoint(step.writes)
            written.update(step.writes)
            live = (live | set(step.writes)) - set(step.frees)
        assert live.issuperset(plan.outputs)
        assert {node for node in live & written if node.length} <= set(plan.outputs)


def test_a_description_names_kernels_under_their_source_lines():
    x = Inputs().buffer(np.ones(3))
    result, line = xp.map("tanh", xp.multiply(x, 17.5)), with_current_line(0)
    summary, source, kernels = describe(Program([result]), CPU, line)
    assert summary.startswith("kernels: 2 a tile")
    assert "result, line = xp.map(" in source
    assert kernels.strip() == "loop, tanh"


def test_llvm_is_not_imported_until_something_compiles():
    code = (
        "import sys, serrate.backends.cpu.backend, serrate.compiler.describe;"
        "sys.exit('llvmlite' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
