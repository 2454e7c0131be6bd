import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serrate.ir.passes.compose import compose_takes
from serrate.ir.passes.hoist import hoist_repeated, hoist_shared
from serrate.ir.passes.simplify import PASSES, simplify
from serrate.ir.passes.sink import sink_sparse
from serrate.ir.program import Program
from serrate.ir.validate import validate
from tests.ir.programs import FAILURE, Inputs, RandomProgram, assert_same_results, run, xp


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32))
def test_each_pass_keeps_a_program_valid_and_its_results_the_same(seed):
    random = RandomProgram(seed, size=60, dtypes=[np.dtype("i8"), np.dtype("f4")])
    program = Program(random.outputs)
    validate(program)
    expected = run(program.outputs, random.inputs, "never")
    for run_pass in PASSES:
        program = run_pass(program)
        validate(program)
        assert_same_results(run(program.outputs, random.inputs, "never"), expected)


@pytest.fixture
def inputs():
    return Inputs()


@pytest.fixture
def phi(inputs):
    return inputs.buffer(np.arange(6.0))


def repeating(inputs, length):
    _, offsets, total = inputs.lists([2] * 6, length)
    return xp.expand(offsets, total)


def cosines(program):
    return [node for node in program.select("map") if node.params == ("cos",)]


def test_a_map_moves_ahead_of_every_take_that_repeats(inputs, phi):
    pairs = repeating(inputs, phi.length)
    twice = xp.take(xp.take(phi, pairs), repeating(inputs, pairs.length))
    (cosine,) = cosines(hoist_repeated(Program([xp.map("cos", twice)])))
    assert cosine.args == (phi,)


def test_pairs_count_as_repeats_after_any_number_of_cuts(inputs):
    counts, offsets, total = inputs.lists([3])
    phi = inputs.buffer(np.arange(3.0), total)
    for cut in range(8):
        keep = xp.greater(phi, -cut)
        counts = xp.reduce("sum", keep, offsets)
        offsets = xp.cumulative_sum(counts)
        phi = xp.take(phi, xp.nonzero(keep, xp.item(offsets, counts.length)))
    stops = xp.take(offsets, xp.add(xp.expand(offsets, phi.length), 1))
    later = xp.subtract(xp.subtract(stops, xp.arange(phi.length)), 1)
    first = xp.expand(xp.cumulative_sum(later), xp.sum(later))
    (cosine,) = cosines(hoist_repeated(Program([xp.map("cos", xp.take(phi, first))])))
    assert cosine.args == (phi,)


def test_a_hoisted_map_is_applied_to_the_fill(inputs, phi):
    index = xp.subtract(repeating(inputs, phi.length), 1)
    program = hoist_repeated(Program([xp.map("cos", xp.take(phi, index))]))
    assert program.outputs[0].op == "take"
    assert run(program.outputs, inputs, "never")[0][:2].tolist() == [1, 1]


def test_a_map_stays_behind_a_single_filter(phi):
    program = Program([xp.map("cos", xp.take(phi, xp.positions(xp.greater(phi, 2))))])
    assert simplify(program) == program


def test_many_filters_share_one_expensive_map(phi):
    kept = [xp.take(phi, xp.positions(xp.greater(phi, cut))) for cut in range(5)]
    (cosine,) = cosines(hoist_shared(Program(xp.map("cos", x) for x in kept)))
    assert cosine.args == (phi,)


def test_a_map_is_computed_only_for_the_few_items_taken(inputs):
    index = inputs.buffer([-1, 2, 3])
    x = xp.constant(np.arange(10.0**5)[::-1])
    program = sink_sparse(Program([xp.take(xp.add(xp.map("cos", x), 1), index, 9)]))
    (cosine,) = cosines(program)
    assert cosine.length is index.length
    expected = [9, np.cos(99_997.0) + 1, np.cos(99_996.0) + 1]
    assert run(program.outputs, inputs, "never")[0].tolist() == expected


def test_a_map_that_is_needed_whole_is_not_computed_twice(inputs):
    whole = xp.map("cos", xp.constant(np.arange(10.0**5)))
    program = Program([xp.take(whole, inputs.buffer([1])), whole])
    assert sink_sparse(program) == program


def test_no_map_crosses_a_check(inputs, phi):
    repeated = xp.take(phi, repeating(inputs, phi.length))
    program = Program([xp.map("cos", xp.check(repeated, xp.less(repeated, 3), FAILURE))])
    (cosine,) = cosines(simplify(program))
    assert cosine.args[0].op == "check"


def test_columns_share_one_composed_index(inputs, phi):
    columns = [phi, xp.add(phi, 1), xp.add(phi, 2)]
    first = xp.positions(xp.greater(phi, 1))
    second = xp.positions(xp.less(first, 4))
    program = compose_takes(Program(xp.take(xp.take(x, first), second) for x in columns))
    assert [output.args[0] for output in program.outputs] == columns
    assert len({output.args[1] for output in program.outputs}) == 1


def test_takes_with_different_fills_stay_apart(inputs, phi):
    inner = xp.take(phi, inputs.buffer([9, 0, 1]), 5)
    program = Program([xp.take(inner, xp.constant(np.array([0, 9])), 7)])
    assert run(simplify(program).outputs, inputs, "never")[0].tolist() == [5, 7]


def test_merged_lists_take_their_offsets_from_their_parts(inputs):
    _, outer, pairs = inputs.lists([2, 0, 1])
    counts, inner, _ = inputs.lists([3, 1, 2], pairs)
    merged = xp.cumulative_sum(xp.reduce("sum", counts, outer))
    program = simplify(Program([merged, inner]))
    assert not program.select("reduce")
    assert run(program.outputs, inputs)[0].tolist() == [0, 4, 4, 6]
