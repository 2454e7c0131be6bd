import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate.execution.deferred.evaluator import Evaluator
from tests.oracle import deferred

JETS = ak.Array([[50.0, 20.0], [], [35.0, 60.0, 10.0]])


@pytest.fixture
def programs(monkeypatch):
    """The program of each request, as it is made."""
    seen, run = [], Evaluator._run
    monkeypatch.setattr(Evaluator, "_run", lambda *x: seen.append(x[1].program) or run(*x))
    return seen


def functions_in(program):
    return {node.params[0] for node in program.select("map")}


def test_a_step_that_is_still_held_is_computed_once_and_no_other_is_stored(programs):
    jets = deferred(JETS)
    held = np.sqrt(jets)
    counts = sr.sum(np.exp(held) > 500, axis=1)
    assert counts.to_list() == [1, 0, 1]
    assert (held + 1).to_list() == (np.sqrt(JETS) + 1).to_list()
    first, second = programs
    assert {"sqrt", "exp"} <= functions_in(first)
    assert "sqrt" not in functions_in(second)
    assert [x.params[0] for x in first.outputs if x.op == "map"] == ["sqrt"]


def test_partitions_share_programs_whatever_their_lengths_and_constants(programs):
    for rows in (3, 5, 8, 2000):
        x = deferred(ak.Array(np.arange(float(rows))))
        result = (x / len(x) + np.ones(len(x))).to_list()
        assert result == (np.arange(rows) / rows + 1).tolist()
    assert programs[0] is not programs[1]
    assert programs[1] is programs[2] is programs[3]


def test_what_is_pending_does_not_see_later_writes():
    x, factors = deferred(ak.Array([1.0, 2.0])), np.ones(2)
    len(x)
    pending = x * factors
    factors[:] = np.asarray(x)[:] = 0
    assert (pending.to_list(), x.to_list()) == ([1, 2], [0, 0])


def test_arrays_of_two_partitions_are_not_mixed():
    with pytest.raises(ValueError, match="two partitions"):
        deferred(JETS) + deferred(JETS)
