import numpy as np
import pytest

from serrate.compiler.sections import split
from serrate.ir.failure import CheckFailedError
from serrate.ir.functions import FLOAT
from serrate.ir.opaque import Opaque
from serrate.ir.program import Program
from tests.ir.programs import FAILURE, Inputs, start, xp


def doubled(values):
    return xp.call(Opaque("double", lambda x: [2 * x], (FLOAT,)), values)[0]


def sections_of(*outputs):
    return split(Program(outputs), lambda node: node.op in ("call", "pick", "pick_length"))[0]


def test_independent_calls_share_a_section_and_other_work_waits_until_the_last():
    x = Inputs().buffer(np.ones(3))
    unrelated = xp.map("sqrt", x)
    first, middle, last = sections_of(unrelated, doubled(xp.add(x, 1)), doubled(xp.add(x, 2)))
    assert [each.on_host for each in (first, middle, last)] == [False, True, False]
    assert len(middle.program.select("call")) == 2
    assert last.program.outputs == (unrelated,)


def test_a_value_that_the_host_never_reads_is_private_to_the_backend():
    shared = xp.map("sqrt", Inputs().buffer(np.ones(3)))
    first, *_, last = sections_of(xp.add(doubled(xp.add(shared, 1)), shared))
    assert len(first.program.outputs) == 2
    assert first.private == {shared}
    assert len(last.spent) == 2


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_totals_do_not_change_if_a_check_fails_after_a_call(dtype):
    inputs = Inputs()
    x = inputs.buffer([1.0, 2.0])
    twice = doubled(x)
    total = xp.accumulate(xp.zeros(x.length), xp.astype(x, dtype), 1)
    running = start([total, xp.check(twice, xp.less(twice, 10), FAILURE)])
    running.feed(inputs, 2)
    with pytest.raises(CheckFailedError):
        running.feed({**inputs, 1: np.array([1.0, 7.0])}, 2)
    running.feed(inputs, 2)
    assert running.totals()[0].tolist() == [6]
