import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from serrate.ir import build
from serrate.ir.functions import BOOL, FLOAT, INDEX
from serrate.ir.node import intern
from serrate.ir.printing import listing
from serrate.ir.program import Program, rewrite
from serrate.ir.validate import InvalidProgramError, validate
from tests.ir.programs import Inputs, xp


def chain(steps, increment):
    x = Inputs().buffer(np.ones(1))
    for _ in range(steps):
        x = xp.add(x, increment)
    return x


def test_equal_nodes_are_one_object_across_threads():
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(chain, [2000] * 4, [0.25] * 4))) == 1


def test_constants_differ_by_dtype_and_bits():
    values = [np.float64(0.0), np.float64(-0.0), np.False_, np.int64(0), np.float32(0)]
    assert len({build.constant(value) for value in values}) == len(values)
    assert build.constant(np.float64("nan")) is build.constant(np.float64("nan"))


def test_a_captured_array_is_copied():
    table = np.arange(3)
    node = build.constant(table)
    table[0] = 9
    assert node.params[0].value.tolist() == [0, 1, 2]


def test_a_deep_chain_pickles_to_itself_and_is_freed():
    program = Program([chain(20_000, 0.125)])
    assert pickle.loads(pickle.dumps(program)) == program
    middle = weakref.ref(program.nodes[100])
    del program
    gc.collect()
    assert middle() is None


def test_a_listing_shows_each_node_and_its_source_line():
    x = Inputs().buffer(np.ones(1, np.float32))
    # A node that another test has left alive would keep that test's line.
    lines = listing(Program([xp.map("arctan2", x, 0.8125)]))
    assert lines[-2].startswith("%3: float32[%0] = arctan2(%1, ")
    assert "test_nodes.py" in lines[-2]
    assert lines[-1] == "return %3"


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda x, y: ("frobnicate", (), (), INDEX, None), "not a primitive"),
        (lambda x, y: ("take", (x,), (), FLOAT, x.length), "wrong number"),
        (lambda x, y: ("arange", (), (), INDEX, x), "int64 scalar"),
        (lambda x, y: ("map", (x, y), ("add",), FLOAT, x.length), "one length"),
        (lambda x, y: ("map", (x, x), ("add",), BOOL, x.length), "dtypes of a loop"),
        (lambda x, y: ("take", (x, y, build.zero(FLOAT)), (), FLOAT, y.length), "must be int64"),
        (lambda x, y: ("nonzero", (x,), (), INDEX, y.length), "must be bool"),
        (lambda x, y: ("cumulative_sum", (x,), (), FLOAT, x.length), "another length"),
    ],
)
def test_the_checker_names_what_is_wrong(make, fault):
    inputs = Inputs()
    node = intern(*make(inputs.buffer(np.ones(1)), inputs.buffer(np.ones(2))))
    with pytest.raises(InvalidProgramError, match=fault):
        validate(Program([node]))


def test_python_numbers_that_compare_equal_stay_apart():
    x = Inputs().buffer(np.ones(1))
    assert xp.map("copysign", x, 0.0) is not xp.map("copysign", x, -0.0)
    assert xp.where(xp.less(x, 0), 1, True).dtype == INDEX
    assert xp.where(xp.less(x, 0), 1.0, True).dtype == FLOAT


@pytest.mark.parametrize("collects", [True, False])
def test_a_pass_that_fails_leaves_the_cycle_collector_as_it_was(collects):
    program = Program([Inputs().buffer(np.ones(1))])
    (gc.enable if collects else gc.disable)()
    try:
        with pytest.raises(ZeroDivisionError):
            rewrite(program, lambda _: 1 / 0)
        assert gc.isenabled() == collects
    finally:
        gc.enable()


def test_a_pass_does_not_stop_the_collector_that_another_thread_has_just_resumed(monkeypatch):
    def paused_until_now():
        gc.enable()
        return False

    with monkeypatch.context() as patch:
        patch.setattr(gc, "isenabled", paused_until_now)
        rewrite(Program([]), lambda _: None)
    collects = gc.isenabled()
    gc.enable()
    assert collects


def test_nodes_whose_hashes_are_equal_stay_distinct_and_interned():
    def parameter(key):
        return intern("parameter", (), (("equal hashes", key),), INDEX, None)

    assert hash(-1) == hash(-2)
    first, second = parameter(-1), parameter(-2)
    assert (first.params[0][1], second.params[0][1]) == (-1, -2)
    del first
    assert parameter(-2) is second
