"""Eager arrays under JAX's own transformations."""

import numpy as np
import pytest

import serrate as sr

jax = pytest.importorskip("jax")


def lists(dtype=np.float32):
    return sr.to_backend(sr.values_astype(sr.Array([[4, -1, 1], [], [9]]), dtype), "jax")


def masked_roots(x):
    return sr.sum(sr.where(x > 0, np.sqrt(x), 0))


@pytest.mark.parametrize("x64", [False, True])
def test_the_gradient_of_an_array_has_its_lists_and_no_nan_under_a_mask(x64):
    with jax.enable_x64(x64):
        x = lists(np.float64 if x64 else np.float32)
        gradient = jax.grad(masked_roots)(x)
        assert gradient.type == x.type
        assert sr.almost_equal(gradient, [[0.25, 0, 0.5], [], [1 / 6]], dtype_exact=False)


def test_a_selection_may_depend_on_differentiated_values():
    x = lists()
    assert float(jax.jvp(lambda x: sr.sum(x[x > 0] * 2), [x], [x])[1]) == 28
    kept, pull_back = jax.vjp(lambda x: x[x > 0] * 2, x)
    assert pull_back(kept)[0].to_list() == [[16, 0, 4], [], [36]]


def test_jit_takes_and_returns_arrays_whose_lengths_are_known():
    x = lists()
    jitted = jax.jit(lambda r: sr.zip({"sum": sr.sum(r.x * r.n, axis=1), "any": r.x > 0}, 1))
    result = jitted(sr.zip({"x": x, "n": sr.num(x)}))
    assert result["sum"].to_list() == [12, 0, 9]
    assert result["any"].to_list() == [[True, False, True], [], [True]]
    with pytest.raises(TypeError, match="a length depends on values"):
        jax.jit(lambda x: x[x > 0])(x)


def test_a_lazy_array_is_refused():
    lazy = sr.to_backend(lists(), "numpy").repartition(npartitions=2)
    with pytest.raises(TypeError, match=r"sr\.value_and_grad"):
        jax.grad(masked_roots)(lazy)
