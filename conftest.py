"""The names that docstring examples may use."""

import numpy as np
import pytest

import serrate as sr


@pytest.fixture(autouse=True)
def _doctest_names(doctest_namespace):
    doctest_namespace.update(np=np, sr=sr)
