"""Comparing the namespace with array-api-strict, which is the oracle."""

import array_api_strict
import numpy as np

import serrate as sr
from serrate import array_api as xp
from tests.oracle import computed


def on(place, data):
    """Return a NumPy array on a backend, or for "lazy" in partitions, some of them empty."""
    if place == "lazy" and np.ndim(data):
        return sr.Array(data).repartition(npartitions=len(data) + 2)
    return xp.asarray(data, device=None if place == "lazy" else place)


def assert_conforms(function, place, *inputs):
    """Assert that ``function(xp, *arrays)`` gives the oracle's values, shapes and dtypes."""
    with array_api_strict.ArrayAPIStrictFlags(api_version="2023.12"), np.errstate(all="ignore"):
        expected = function(array_api_strict, *map(array_api_strict.asarray, inputs))
    actual = function(xp, *[on(place, x) for x in inputs])
    if not isinstance(expected, tuple | list):
        actual, expected = [actual], [expected]
    for each in actual:
        assert isinstance(each, sr.Array)
        assert each.device == (None if place == "lazy" else place)
    for ours, theirs in zip(computed(list(actual), "never"), expected, strict=True):
        if isinstance(ours, sr.Array):
            assert ours.shape == theirs.shape
        np.testing.assert_allclose(np.asarray(ours), np.from_dlpack(theirs), 1e-6, strict=True)
