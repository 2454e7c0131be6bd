"""Comparing Serrate's histograms with hist's."""

import awkward as ak
import hist
import numpy as np

import serrate as sr
from tests.oracle import computed, variants


def assert_same_hist(ours, theirs):
    assert type(ours) is hist.Hist
    assert tuple(ours.axes) == tuple(theirs.axes)
    assert ours.storage_type is theirs.storage_type
    np.testing.assert_array_equal(ours.values(flow=True), theirs.values(flow=True), strict=True)
    np.testing.assert_array_equal(ours.variances(flow=True), theirs.variances(flow=True))


def assert_fills_alike(book, fill, **columns):
    """Assert that ``fill(book(Hist), columns)`` is hist's result, eager, interpreted and fused."""
    expected = fill(book(hist.Hist), columns)
    for array, compile in variants(ak.Array(columns)):
        assert_same_hist(computed(fill(book(sr.hist.Hist), array), compile), expected)
