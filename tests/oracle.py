"""Comparing Serrate with eager Awkward, which is the oracle."""

import functools
import math

import awkward as ak
import dask
import numpy as np
import pytest

import serrate as sr
from serrate.execution.deferred.evaluator import Evaluator
from serrate.execution.settings import Settings
from serrate.execution.sources.memory import MemorySource
from serrate.interop.awkward import layout_from_awkward
from serrate.layouts.buffers import from_buffers, to_buffers


def partitioned(array, *edges):
    """Return an Awkward array as a lazy one, cut at some rows."""
    return sr.Array(MemorySource(layout_from_awkward(array), [0, *edges, len(array)]).trace())


def deferred(array, compile="never", backend=None):
    """Return an Awkward array as a batch run gives one partition to an analysis."""
    layout = layout_from_awkward(array)
    xp, buffers = Evaluator(Settings(backend, compile), len(array)), to_buffers(layout)
    fetch = functools.partial(xp.supplied, lambda keys: buffers)
    return sr.Array(from_buffers(xp, layout.type, xp.new_length(len(array)), fetch))


def variants(array):
    """Return an Awkward array as an eager array and as lazy ones, with the way to compile each."""
    rows = len(array)
    return [
        (sr.from_awkward(array), "never"),
        (partitioned(array), "never"),
        (partitioned(array, 0, rows // 2, rows // 2, rows), "always"),
        (partitioned(array, *range(1, min(rows, 4))), "never"),
    ]


def computed(result, compile="auto", backend=None):
    with dask.config.set({"serrate.compile": compile}):
        return sr.compute(result, scheduler="sync", backend=backend)[0]


def assert_same(actual, expected, rel=1e-6):
    """Assert that an eager result has the type and the values of Awkward's."""
    if isinstance(expected, dict):
        assert list(actual) == list(expected)
        actual, expected = list(actual.values()), list(expected.values())
    if isinstance(expected, tuple | list):
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other, rel)
        return
    if isinstance(expected, ak.Array | ak.Record):
        assert str(actual.type) == str(expected.type)
    elif isinstance(expected, np.generic | np.ndarray):
        assert np.asarray(actual).dtype == expected.dtype
    assert_same_values(actual, expected, rel)


def assert_same_values(actual, expected, rel=1e-6):
    ours, theirs = (x.tolist() if hasattr(x, "tolist") else x for x in (actual, expected))
    assert _close(ours, theirs, rel), f"{ours} != {theirs}"


def _close(ours, theirs, rel):
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, dict):
        return ours.keys() == theirs.keys() and all(_close(ours[k], theirs[k], rel) for k in ours)
    if isinstance(ours, list | tuple):
        pairs = zip(ours, theirs, strict=False)
        return len(ours) == len(theirs) and all(_close(*pair, rel) for pair in pairs)
    if isinstance(ours, complex):
        return _close([ours.real, ours.imag], [theirs.real, theirs.imag], rel)
    if isinstance(ours, float):
        both_nan = math.isnan(ours) and math.isnan(theirs)
        return both_nan or math.isclose(ours, theirs, rel_tol=rel, abs_tol=1e-12)
    return ours == theirs


def assert_agrees(function, data, rel=1e-6):
    """Assert that a function of one array gives Awkward's result, eager and lazy."""
    array = ak.Array(data)
    with np.errstate(all="ignore"):
        expected = function(array)
    for ours, compile in variants(array):
        assert_same(computed(function(ours), compile), expected, rel)


def assert_refuses(function, data, kind, match=None):
    """Assert that Awkward and Serrate, eager and lazy, all raise one kind of error."""
    array = ak.Array(data)
    with pytest.raises(kind):
        function(array)
    for ours, compile in variants(array):
        with pytest.raises(kind, match=match):
            computed(function(ours), compile)
