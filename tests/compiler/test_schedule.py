import subprocess
import sys

import numpy as np

from serrate.compiler.describe import describe
from serrate.compiler.schedule import MAX_OPERATIONS, schedule
from serrate.ir.program import Program
from tests.ir.programs import Inputs, RandomProgram, xp


def loops(*outputs, **hooks):
    return [step for step in schedule(Program(outputs), **hooks).steps if step.loop is not None]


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
    assert len(loops(result, inlines=lambda _: True)) == 1


def test_long_chains_are_cut_into_few_distinct_loops():
    x = Inputs().buffer(np.ones(3))
    for _ in range(2000):
        x = xp.add(xp.multiply(x, 0.5), x)
    steps = loops(x)
    assert max(len(step.nodes) for step in steps) <= MAX_OPERATIONS + 2
    assert len({step.loop for step in steps}) <= 3


def test_each_value_is_written_once_read_while_live_and_then_freed():
    for seed in range(50):
        plan = schedule(Program(RandomProgram(seed).outputs))
        live, written = set(plan.constants), set()
        for step in plan.steps:
            assert live >= {*step.reads, step.length} - {None}
            assert written.isdisjoint(step.writes)
            written.update(step.writes)
            live = (live | set(step.writes)) - set(step.frees)
        assert live - set(plan.constants) == set(plan.outputs) - set(plan.constants)


def test_a_description_names_kernels_under_their_source_lines():
    result = xp.map("tanh", xp.multiply(Inputs().buffer(np.ones(3)), 17.5))
    summary, source, kernels = describe(Program([result]))
    assert summary.startswith("kernels: 2 a tile")
    assert "result = xp.map(" in source
    assert kernels.strip() == "loop, tanh"


def test_llvm_is_not_imported_until_something_compiles():
    code = (
        "import sys, serrate.backends.cpu.backend, serrate.compiler.describe;"
        "sys.exit('llvmlite' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
