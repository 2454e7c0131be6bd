"""Fixtures shared by all tests."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "serrate",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("serrate")

# ci/gpu sets this. Otherwise any device is hidden, from worker processes too, so that "auto" means
# NumPy on every machine.
HAS_CUPY = bool(os.environ.get("SERRATE_TEST_GPU"))
if not HAS_CUPY:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def pytest_collection_modifyitems(config, items):
    if not HAS_CUPY:
        config.hook.pytest_deselected(items=[x for x in items if x.get_closest_marker("gpu")])
        items[:] = [item for item in items if not item.get_closest_marker("gpu")]


@pytest.fixture(scope="session")
def data_folder():
    """The public test files, which are kept outside the repository."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SERRATE_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"the public test files are not in {folder}; set SERRATE_TEST_DATA")
    return folder


@pytest.fixture(scope="module")
def cluster_client():
    """A client of two worker processes. It is not the default scheduler: pass it explicitly."""
    from distributed import Client

    from serrate.cli._cluster import local_cluster

    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def every_cut_first(monkeypatch):
    """Make the compiler cut rows first wherever it may, even where that gains nothing."""
    from serrate.ir.passes import preselect
    from serrate.ir.passes.simplify import simplify

    monkeypatch.setattr(preselect, "_LEAST_GUARDED", 0)
    monkeypatch.setattr(preselect, "_MOST_FOR_CUTS", 100)
    monkeypatch.setattr(preselect, "_LEAST_SAVED", -1000)
    simplify.cache_clear()


@pytest.fixture(params=["numpy", "jax", pytest.param("cupy", marks=pytest.mark.gpu)])
def backend(request):
    """The name of each backend. CuPy's runs on what the `cupy` fixture gives."""
    if request.param == "jax":
        pytest.importorskip("jax")
    if request.param == "cupy":
        request.getfixturevalue("cupy")
    return request.param


@pytest.fixture
def cupy():
    """The ``cupy`` module, on a GPU or on the simulated driver."""
    import cupy

    return cupy


@pytest.fixture
def simulator():
    """The simulated driver, for tests that count its calls or break it."""
    from tests.gpu import simulator

    if not simulator.is_installed():
        pytest.skip("this needs the simulated driver")
    return simulator


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """One dataset of synthetic NanoAOD in two files, whose metadata names its corrections."""
    from examples import synthetic

    fileset = synthetic.write(tmp_path_factory.mktemp("simulated"), 400)
    files = [*fileset["ttbar"]["files"], *fileset["single top"]["files"]]
    return {"top": {**fileset["ttbar"], "files": files}}
