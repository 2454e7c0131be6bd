"""Parameters, repeated calls, optimisers, and what is refused."""

import collections

import awkward as ak
import dask
import numpy as np
import pytest
import scipy.optimize

import serrate as sr
from serrate.backends.cpu.executable import NativeCode
from tests.oracle import partitioned

DATA = ak.Array([[4.0, -1.0], [], [9.0, 0.0], [np.nan], [2.0]])
X = partitioned(DATA, 2)
FINITE = X[np.isfinite(X)]


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="sync"):
        yield


def test_a_gradient_has_the_structure_of_the_parameters():
    pair = collections.namedtuple("Pair", "used unused")
    point = {"a": pair(2.0, np.ones(2)), "b": [np.ones((2, 3), np.float32), None]}
    gradient = sr.grad(lambda p: sr.sum(FINITE * p["a"].used) + 3 * p["b"][0][1, 2])(point)
    assert gradient["a"].used == 14
    assert gradient["a"].unused.tolist() == [0, 0]
    assert gradient["b"][0].tolist() == [[0, 0, 0], [0, 0, 3]]
    assert gradient["b"][1] is None


def test_what_a_loss_returns_beside_itself_is_computed():
    def loss(p):
        histogram = sr.hist.Hist.new.Reg(2, 0, 20).Double().fill(FINITE * p)
        return sr.sum(FINITE * p), {"h": histogram, "x": FINITE * p, "note": "kept"}

    (value, aux), gradient = sr.value_and_grad(loss, has_aux=True)(2.0)
    assert (value, gradient, aux["note"]) == (28, 14, "kept")
    assert aux["h"].values().tolist() == [3, 1]
    assert aux["x"].to_list() == [[8, -2], [], [18, 0], [], [4]]
    gradient, aux = sr.grad(loss, has_aux=True)(1.0)
    assert (gradient, aux["h"].values().tolist()) == (14, [4, 0])


def test_repeated_calls_neither_trace_nor_compile_nor_read_persisted_rows(monkeypatch):
    jax, seen = pytest.importorskip("jax"), collections.Counter()

    def read(size):
        seen["read"] += 1
        return np.arange(float(size))

    def loss(p):
        seen["trace"] += 1
        return sr.sum(np.cos(x * p)) ** 2

    def listen(event, seconds, **_):
        seen["jax"] += event == "/jax/core/compile/backend_compile_duration"

    def executable(self, *arguments, original=NativeCode.__init__):
        seen["numpy"] += 1
        original(self, *arguments)

    monkeypatch.setattr(NativeCode, "__init__", executable)
    jax.monitoring.register_event_duration_secs_listener(listen)
    x = sr.from_map(read, [3, 4], type="float64").persist()
    steps = [sr.grad(loss, backend=backend) for backend in ("numpy", "jax")]
    with dask.config.set({"serrate.compile": "always"}):
        first, cold = [step(1.0) for step in steps], seen.copy()
        second = [step(np.float32(2)) for step in steps]
    jax.monitoring.unregister_event_duration_listener(listen)
    assert min(cold[name] for name in ("read", "trace", "numpy", "jax")) > 0
    assert seen == cold
    assert first[0] != second[0] == pytest.approx(second[1])


def test_masked_items_and_empty_lists_leave_a_gradient_finite(backend):
    def loss(p):
        roots = np.sqrt(X * p)
        lengths = np.sqrt(p * sr.sum(FINITE**2, axis=1))
        return sr.sum(roots[X > 0]) + sr.sum(sr.mask(roots, X > 0)) + sr.sum(lengths)

    value, gradient = sr.value_and_grad(loss, backend=backend)(4.0)
    assert value == pytest.approx(4 * (5 + 2**0.5) + 2 * (17**0.5 + 11))
    assert gradient == pytest.approx(value / 8)


def test_a_product_with_zeros_and_a_tied_maximum_have_their_slopes():
    x = partitioned(ak.Array([[0.0, 3.0], [0.0, 0.0, 5.0], [5.0]]), 2)
    assert sr.grad(lambda p: sr.sum(sr.prod(x + p, axis=1)))(0.0) == 3 + 0 + 1
    assert sr.grad(lambda p: sr.max(x * p))(1.0) == 5


def test_float32_data_gives_a_float64_gradient():
    single = sr.values_astype(FINITE, np.float32)
    gradient = sr.grad(lambda p: sr.sum(sr.values_astype(single * p, np.float32) ** 2))(1.0)
    assert (gradient, gradient.dtype) == (204, np.float64)


def test_a_missing_loss_is_nan():
    value, gradient = sr.value_and_grad(lambda p: sr.max((X * p)[X > 99]))(1.0)
    assert np.isnan(value)
    assert gradient == 0


def test_scipy_minimises_a_loss():
    step = sr.value_and_grad(lambda p: sr.sum((FINITE - p[0]) ** 2))
    assert scipy.optimize.minimize(step, [0.0], jac=True).x == pytest.approx([2.8])


def test_optax_minimises_a_loss():
    optax = pytest.importorskip("optax")
    slope = sr.grad(lambda p: sr.mean((FINITE - p["centre"]) ** 2))
    optimiser, point = optax.sgd(0.4), {"centre": 0.0}
    state = optimiser.init(point)
    for _ in range(10):
        updates, state = optimiser.update(slope(point), state)
        point = optax.apply_updates(point, updates)
    assert float(point["centre"]) == pytest.approx(2.8, rel=1e-5)


@pytest.mark.parametrize(
    ("loss", "point", "message"),
    [
        (lambda p: X * p, 1.0, r"real scalar, but returned an array of var \* float64"),
        (lambda p: (sr.sum(X * p), X), 1.0, "returned tuple"),
        (lambda p: sr.sum(X * p["n"]), {"n": 1}, r"p\['n'\], which is of type int64"),
        (lambda p: sr.sum(X), ["text"], r"p\[0\], which is of type str"),
        (
            lambda p: sr.sum(sr.map_items(np.sinc, X * p, dtype=float)),
            1.0,
            "cannot differentiate sinc",
        ),
        (lambda p: sr.sum(np.abs(X * p * 1j)), 1.0, "complex numbers"),
    ],
)
def test_bad_input_is_refused_with_its_line(loss, point, message):
    with pytest.raises(TypeError, match=message + r"(.|\n)*test_interface.py:\d+"):
        sr.grad(loss)(point)


def test_an_opaque_call_that_no_parameter_reaches_is_allowed():
    assert sr.grad(lambda p: sr.sum(sr.map_items(np.abs, FINITE, dtype=float) * p))(1.0) == 16


def test_a_parameter_that_is_only_compared_gives_a_warning():
    def loss(p):
        return sr.sum(X[p["cut"] < X] * p["weight"])

    with pytest.warns(UserWarning, match=r"p\['cut'\] is zero.*\n.*< X.*\n.*smooth_cut") as caught:
        assert sr.grad(loss)({"cut": 3.0, "weight": 1.0}) == {"cut": 0, "weight": 13}
    assert [warning.filename for warning in caught] == [__file__]
