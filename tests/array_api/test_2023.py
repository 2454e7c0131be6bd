"""What version 2023.12 added or changed, on every backend."""

import numpy as np
import pytest

import serrate as sr
from serrate import array_api as xp
from tests.array_api.agreement import assert_conforms, on

inf, nan = np.inf, np.nan
X = np.array([[1.5, -0.0, nan], [-inf, 3.0, -4.0]], np.float32)
Y = np.array([[-2.0, 1.0, inf], [nan, 4.0, -0.0]], np.float32)
SMALL = np.array([[100, 100, -3], [100, 7, 2]], np.int8)

CASES = {
    "clip": (lambda xp, x, y: [xp.clip(x, -1.0, 2.0), xp.clip(x, max=y), xp.clip(x)], X, Y),
    "copysign": (lambda xp, x, y: xp.copysign(x, y), X, Y),
    "hypot": (lambda xp, x, y: xp.hypot(x, y), X, Y),
    "maximum, minimum": (lambda xp, x, y: [xp.maximum(x, y), xp.minimum(x, y)], X, Y),
    "signbit": (lambda xp, y: xp.signbit(y), Y),
    "cumulative_sum": (
        lambda xp, x: [xp.cumulative_sum(x, axis=k, include_initial=True) for k in (0, 1)],
        SMALL,
    ),
    "moveaxis": (lambda xp, x: xp.moveaxis(x, 0, -1), SMALL),
    "repeat": (
        lambda xp, x, n: [xp.repeat(x, 2, axis=1), xp.repeat(x, n, axis=0)],
        SMALL,
        np.array([0, 3]),
    ),
    "searchsorted": (
        lambda xp, table, x: xp.searchsorted(table, x, side="right"),
        np.array([-3, 7, 7, 50], np.int8),
        SMALL,
    ),
    "tile": (lambda xp, x: xp.tile(x, (2, 2)), SMALL),
    "unstack": (lambda xp, x: xp.unstack(x, axis=1), SMALL),
    "astype": (lambda xp, x: xp.astype(x, xp.float32, copy=False, device=None), SMALL),
}


@pytest.mark.parametrize("name", CASES)
def test_new_functions(name, place):
    function, *inputs = CASES[name]
    assert_conforms(function, place, *inputs)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float32"])
def test_one_rule_widens_sums_and_products(dtype, place):
    def totals(xp, x):
        return xp.sum(x), xp.prod(x), xp.cumulative_sum(x), xp.sum(x, dtype=x.dtype)

    assert_conforms(totals, place, np.array([100, 100, 100], dtype))


def test_hypot_refuses_complex_numbers(place):
    z = on(place, np.array([1j]))
    with pytest.raises(TypeError, match="hypot"):
        xp.hypot(z, z)


def test_astype_copies_unless_told_not_to(place):
    x = on(place, SMALL)
    assert xp.astype(x, xp.int8, copy=False) is x
    assert xp.astype(x, xp.int8) is not x
    assert xp.asarray(x, copy=False) is x
    with pytest.raises(ValueError, match="without a copy"):
        xp.asarray(x, dtype=xp.int16, copy=False)


def test_the_default_device_is_the_same_as_none(place):
    x, default = on(place, SMALL), xp.__array_namespace_info__().default_device()
    assert default is None
    for y in xp.asarray(x, device=default), xp.ones_like(x, device=default), x.to_device(default):
        assert y.device == x.device


def test_devices(backend):
    info = xp.__array_namespace_info__()
    assert backend in info.devices()
    assert "typetracer" not in info.devices()
    assert info.capabilities() == {"boolean indexing": True, "data-dependent shapes": True}
    assert info.default_dtypes(device=backend)["indexing"] == xp.int64
    assert list(info.dtypes(device=backend, kind=("bool", "real floating"))) == [
        *("bool", "float32", "float64")
    ]
    x = xp.astype(xp.arange(3), xp.int8, device=backend)
    assert x.device == xp.zeros(2, device=backend).device == sr.backend(x) == backend
    assert x.to_device("numpy").to_list() == [0, 1, 2]
    if backend != "numpy":
        with pytest.raises(ValueError, match="without a copy"):
            xp.asarray(x, device="numpy", copy=False)


def test_a_lazy_array_cannot_be_moved():
    with pytest.raises(ValueError, match=r"compute\(backend"):
        on("lazy", SMALL).to_device("numpy")
