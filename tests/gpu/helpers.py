"""Running programs on the CuPy backend, and comparing with the interpreter."""

import numpy as np

from serrate.backends.base import RunOptions
from serrate.backends.registry import backend_named
from serrate.ir.failure import CheckFailedError
from serrate.ir.program import Program
from tests.ir import programs


def start(outputs, **options):
    return backend_named("cupy").start(Program(outputs), RunOptions(**options))


def run(outputs, bindings):
    """Return the outputs and totals of one tile, or None if a check fails."""
    running = start(outputs)
    try:
        return [*running.feed(bindings, 1), *running.totals()]
    except CheckFailedError:
        return None


def assert_close(actual, expected, label=""):
    """Allow floats the few units in the last place by which maths libraries differ."""
    if expected.dtype.kind != "f":
        programs.assert_same_bits(actual, expected, label)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), label
    limits = np.finfo(expected.dtype)
    np.testing.assert_allclose(actual, expected, 16 * limits.eps, limits.tiny, err_msg=str(label))


def assert_all_match(labelled, inputs, inexact=()):
    outputs = list(labelled.values())
    assert all(output.op != "accumulate" for output in outputs), "totals come last"
    results = zip(run(outputs, inputs), programs.run(outputs, inputs, "never"), strict=True)
    for label, (actual, expected) in zip(labelled, results, strict=True):
        if label in inexact:
            assert_close(actual, expected, label)
        else:
            programs.assert_same_bits(actual, expected, label)
