import sys
import types

import numpy as np
import pytest

import serrate as sr
from serrate.backends import lookup, registry
from serrate.backends.cpu.nplike import NUMPY, Numpy
from serrate.backends.tracer import TYPETRACER


@pytest.fixture(autouse=True)
def _private_registry(monkeypatch):
    monkeypatch.setattr(registry, "_factories", dict(registry._factories))
    monkeypatch.setattr(registry, "_backends", dict(registry._backends))
    monkeypatch.setattr(lookup, "_lookups", list(lookup._lookups))
    monkeypatch.setattr(lookup, "_finders", {})


def add_device(name):
    """Register a backend with an nplike of its own."""
    nplike = type(name, (Numpy,), {"name": name})()
    cls = type(name, (sr.backends.NumpyBackend,), {"name": name, "nplike": nplike})
    sr.backends.register_backend(name, cls)


def test_arrays_layouts_and_nplikes_are_known():
    eager, lazy = sr.Array([{"x": 1}]), sr.typetracer("int8")
    for value in (eager, eager[0], eager._layout, NUMPY, np.ma.zeros(1), np.float32(1)):
        assert sr.backends.backend_of(value) is sr.backends.backend_named("numpy")
    for value in (lazy, lazy._layout, TYPETRACER):
        assert sr.backends.backend_of(value).name == "typetracer"


def test_looking_like_an_array_is_not_enough():
    class Duck:
        shape, dtype, xp = (1,), np.dtype("int8"), NUMPY
        __cuda_array_interface__ = __array_interface__ = np.zeros(1).__array_interface__

    assert [sr.backends.backend_of(x) for x in (Duck(), [1], 1.5, None)] == [None] * 4


def test_a_lookup_is_asked_once_a_type_and_can_claim_one_already_seen():
    class Tensor:
        shape = (2, 2)

    class TensorBackend(sr.backends.NumpyBackend):
        name = "tensor"

        def from_array(self, array):
            return np.arange(4)

    assert sr.backends.backend_of(Tensor()) is None
    sr.backends.register_backend("tensor", TensorBackend)
    asked = []

    @sr.backends.register_lookup
    def tensors(cls):
        asked.append(cls)
        return (lambda value: sr.backends.backend_named("tensor")) if cls is Tensor else None

    assert (sr.Array(Tensor()) + Tensor()).to_list() == [[0, 2], [4, 6]]
    assert asked.count(Tensor) == 1


def test_a_library_that_is_still_loading_owns_nothing(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", types.ModuleType("jax"))
    assert sr.backends.backend_of([]) is None


def test_two_devices_do_not_mix():
    add_device("left")
    add_device("right")
    left, right = sr.to_backend([1], "left"), sr.to_backend([2], "right")
    for mix in (np.add, sr.backend, lambda *both: sr.concatenate(both), lambda a, b: a[b - 2]):
        with pytest.raises(ValueError, match=r"left and right backends\n.*sr\.to_backend"):
            mix(left, right)
    assert (left + sr.to_backend(right, "left")).to_list() == [3]


@pytest.mark.parametrize("name", ["numpy", "auto"])
def test_a_name_cannot_be_taken_over(name):
    with pytest.raises(ValueError, match="is taken"):
        sr.backends.register_backend(name, sr.backends.NumpyBackend)


def test_a_backend_must_have_the_name_that_it_is_registered_under():
    sr.backends.register_backend("other", sr.backends.NumpyBackend)
    with pytest.raises(TypeError, match="name = 'other'"):
        sr.backends.backend_named("other")


def test_an_entry_point_that_cannot_be_loaded_is_listed_and_says_why(tmp_path, monkeypatch):
    info = tmp_path / "broken-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[serrate.backends]\nbroken = absent_module:Backend\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    assert "broken" in sr.backends.backend_names()
    with pytest.raises(
        sr.backends.BackendUnavailableError, match="No module named 'absent_module'"
    ):
        sr.to_backend([1], "broken")
