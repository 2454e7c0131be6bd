"""Fixtures shared by all tests."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "serrate", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("serrate")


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
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(params=["numpy", "jax", "cupy"])
def backend(request):
    """The name of each backend. CuPy's runs on the host stand-in."""
    if request.param == "jax":
        pytest.importorskip("jax")
    if request.param == "cupy":
        try:
            request.getfixturevalue("cupy_stand_in")
        except pytest.FixtureLookupError:
            pytest.skip("there is no cupy_stand_in fixture for the CuPy backend to run on")
    return request.param
