"""Settings for all tests, docstring examples included."""

import os
from pathlib import Path

import numpy as np
import pytest

import serrate as sr

pytest.register_assert_rewrite("tests.oracle", "tests.processors")


@pytest.fixture(autouse=True)
def _doctest_names(doctest_namespace):
    doctest_namespace.update(np=np, sr=sr)


def pytest_configure():
    # Tests keep their kernels out of the user's own cache. Workers inherit the setting.
    os.environ.setdefault("SERRATE_CACHE_DIR", str(Path(__file__).parent / ".pytest_cache/kernels"))
