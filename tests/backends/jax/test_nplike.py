"""Eager arrays on JAX, alone and under its transformations, with 64-bit types off outside."""

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate.backends.jax.nplike import JAX
from tests.ir.programs import FAILURE
from tests.oracle import assert_same

jax = pytest.importorskip("jax")

DATA = ak.Array([[3.5, -1.0, 2.0], [], [0.1, 7.0]])
OPERATIONS = {
    "filter": lambda x: x[x > 1] * 2,
    "pairs": lambda x: ak.combinations(x, 2),
    "sort": lambda x: ak.sort(x, ascending=False),
    "best": lambda x: x[ak.argmax(x, axis=1, keepdims=True)],
    "sum": lambda x: ak.sum(x, axis=None),
    "padding": lambda x: ak.fill_none(ak.pad_none(x, 2), 0),
    "on the host": lambda x: np.nextafter(x, 9) * 1j,
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_gives_awkwards_result(name):
    result = OPERATIONS[name](sr.to_backend(sr.from_awkward(DATA), "jax"))
    assert_same(result, OPERATIONS[name](DATA))
    assert np.isscalar(result) or sr.backend(result) == "jax"
    assert not jax.config.jax_enable_x64


def test_dates_stay_on_the_host():
    dates = ak.unflatten(np.array([5, 2, 9], "M8[s]"), [2, 1])
    ours = sr.to_backend(sr.from_awkward(dates), "jax")
    assert_same(ours[ours > np.datetime64(3, "s")], dates[dates > np.datetime64(3, "s")])


def test_a_bad_index_gives_numpys_error():
    with pytest.raises(IndexError, match="out of range"):
        sr.to_backend(sr.from_awkward(DATA), "jax")[:, 0]


def sum_of_largest_squares(values):
    """Its lengths come from constants, so they must stay concrete under ``jit``."""
    counts = JAX.add(JAX.constant(np.array([2, -1, 1])), 1)
    offsets = JAX.cumulative_sum(counts)
    items = JAX.take(values, JAX.arange(JAX.item(offsets, 3)))
    largest = JAX.reduce("max", JAX.multiply(items, items), offsets)
    filled = JAX.take(largest, JAX.positions(JAX.greater(counts, 0)))
    return JAX.item(JAX.reduce("sum", filled, JAX.constant(np.array([0, 2]))), 0)


@pytest.mark.parametrize("x64", [False, True])
def test_primitives_work_under_transformations(x64):
    with jax.enable_x64(x64):
        values = jax.numpy.array([3.0, -1, 2, 0, -4])
        assert float(jax.jit(sum_of_largest_squares)(values)) == 25
        assert float(jax.jvp(sum_of_largest_squares, [values], [values])[1]) == 50
        gradient = jax.grad(sum_of_largest_squares)
        assert gradient(values).tolist() == [6, 0, 0, 0, -8]
        assert jax.jit(gradient)(values).tolist() == [6, 0, 0, 0, -8]


def test_a_length_may_depend_on_differentiated_values_but_not_on_jitted_ones():
    def last_positive(values):
        kept = JAX.take(values, JAX.positions(JAX.greater(values, 0)))
        return JAX.item(kept, JAX.length(kept) - 1)

    values = jax.numpy.array([1.0, 2, -3])
    assert jax.grad(last_positive)(values).tolist() == [0, 1, 0]
    with pytest.raises(TypeError, match="a length depends on values"):
        jax.jit(last_positive)(values)


def test_a_check_on_jitted_values_is_refused_rather_than_skipped():
    with pytest.raises(TypeError, match="must be checked"):
        jax.jit(lambda x: JAX.check(x, JAX.less(x, 3), FAILURE))(np.float32([1]))
