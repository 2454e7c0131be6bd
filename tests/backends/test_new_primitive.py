"""A primitive needs a class and a NumPy method. Every backend then runs it, if only on the host."""

import numpy as np
import pytest

from serrate.backends.base import RunOptions
from serrate.backends.cpu.nplike import Numpy
from serrate.backends.registry import backend_named
from serrate.ir.primitive import PRIMITIVES, Argument, Primitive
from serrate.ir.program import Program
from serrate.ir.validate import validate
from tests.ir.programs import Inputs, xp


@pytest.fixture(autouse=True)
def _rotate(monkeypatch):
    class Rotate(Primitive):
        name = "rotate"
        arguments = (Argument("values"),)
        parameters = ("places",)

        def dtype(self, args, params):
            return args[0].dtype

        def length(self, args):
            return args[0].length

    monkeypatch.setattr(Numpy, "rotate", staticmethod(np.roll), raising=False)
    yield
    del PRIMITIVES["rotate"]


def rotated(xp, values):
    return xp.multiply(xp.primitive("rotate", xp.add(values, 1), params=(1,)), 10)


def test_it_runs_between_compiled_sections(backend):
    inputs = Inputs()
    program = Program([rotated(xp, inputs.buffer([1, 2, 3]))])
    validate(program)
    (result,) = backend_named(backend).start(program, RunOptions("always")).feed(inputs, 3)
    assert result.tolist() == [40, 20, 30]


def test_it_runs_on_eager_arrays(backend):
    eager = backend_named(backend)
    result = rotated(eager.nplike, eager.from_host(np.array([1, 2, 3])))
    assert eager.to_host(result).tolist() == [40, 20, 30]
