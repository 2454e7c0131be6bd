import warnings

import awkward as ak
import dask
import pytest

import serrate as sr
from serrate.backends import registry
from serrate.partitions import placement

PROBLEM = "the driver is too old\nUpdate it."


@pytest.fixture
def gpu(monkeypatch):
    """Takes the CuPy backend's place, so that a test can say what the machine has."""

    class Pretender(sr.backends.NumpyBackend):
        name, fault, present = "cupy", None, True

        def problem(self):
            return self.fault

        def hardware_present(self):
            return self.present

        def device(self):
            return "pretend 0"

    monkeypatch.setitem(registry._backends, "cupy", Pretender())
    monkeypatch.setattr(placement, "_warned", {})
    return registry._backends["cupy"]


def places(**options):
    lazy = sr.sum(sr.from_awkward(ak.Array([1, 2, 3]), npartitions=3))
    (total,), report = sr.compute(lazy, report=True, scheduler="threads", **options)
    assert total == 6
    return {(each.backend, each.device, each.reason) for each in report.partitions}


def test_the_argument_comes_before_the_setting_and_that_before_auto(gpu):
    automatic = {("cupy", "pretend 0", "auto: there is a usable GPU")}
    assert places() == automatic
    with dask.config.set({"serrate.backend": "numpy"}):
        assert places() == {("numpy", "cpu", "the setting serrate.backend")}
        assert places(backend="cupy") == {("cupy", "pretend 0", "the backend= argument")}
        assert places(backend="auto") == automatic


@pytest.mark.filterwarnings("error")
def test_auto_is_silent_without_a_gpu(gpu):
    gpu.fault, gpu.present = PROBLEM, False
    assert places() == {("numpy", "cpu", "auto: there is no GPU")}


def test_auto_warns_once_about_a_gpu_that_it_cannot_use(gpu):
    gpu.fault = PROBLEM
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ((name, _, reason),) = places() | places()
    assert name == "numpy"
    assert "the driver is too old" in reason
    assert [str(x.message).endswith(PROBLEM) for x in caught if x.category is RuntimeWarning] == [
        True
    ]


def test_a_named_backend_never_falls_back(gpu):
    gpu.fault = PROBLEM
    with pytest.raises(sr.backends.BackendUnavailableError) as caught:
        places(backend="cupy")
    cause, place, remedy = str(caught.value).splitlines()
    assert cause == "the cupy backend cannot run: the driver is too old"
    assert place.startswith("  on worker process")
    assert remedy == "Update it."


def test_an_unknown_backend_lists_the_known_ones():
    with (
        dask.config.set({"serrate.backend": "tpu"}),
        pytest.raises(ValueError, match=r"serrate\.backend\nUse one of: 'cupy', 'jax', 'numpy'"),
    ):
        places()


def test_the_typetracer_runs_nothing():
    with pytest.raises(sr.backends.BackendUnavailableError, match="only records programs"):
        places(backend="typetracer")
