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
