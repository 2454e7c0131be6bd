"""`Mean` and `WeightedMean` storage."""

import pickle

import awkward as ak
import hist
import numpy as np
import pytest

import serrate as sr
from tests.oracle import computed, variants

RANDOM = np.random.default_rng(5)
COLUMNS = {
    "x": RANDOM.uniform(-0.5, 2, 60),
    "label": RANDOM.integers(0, 3, 60),
    # So far from zero that a plain sum of squares would lose the variance.
    "time": 1e9 + RANDOM.normal(size=60),
    "w": RANDOM.uniform(0.5, 2, 60),
}


def assert_close(ours, theirs):
    assert tuple(ours.axes) == tuple(theirs.axes)
    for name in theirs.view().dtype.names:
        rtol = 1e-14 if name == "value" else 1e-4
        np.testing.assert_allclose(ours.view(True)[name], theirs.view(True)[name], rtol, 1e-9)


@pytest.mark.parametrize("grows", [False, True])
@pytest.mark.parametrize("storage", ["Mean", "WeightedMean"])
def test_bins_are_hists(storage, grows):
    def filled(cls, a):
        h = cls(hist.axis.Regular(3, 0, 3), hist.axis.IntCategory([1], growth=grows), storage)
        h.fill(a["x"], a["label"], sample=a["time"])
        return h.fill(a["x"], a["label"], sample=a["time"] + 1, weight=a["w"])

    expected = filled(hist.Hist, COLUMNS)
    for array, compile in variants(ak.Array(COLUMNS))[::2]:
        ours = pickle.loads(pickle.dumps(filled(sr.hist.Hist, array)))
        assert_close(computed(ours, compile), expected)
        if not grows:
            values, variances = computed((ours.values(), ours.variances()))
            np.testing.assert_allclose(np.asarray(values), expected.values(), 1e-14)
            np.testing.assert_allclose(np.asarray(variances), expected.variances(), 1e-4)


def test_weights_that_cancel_within_a_partition():
    samples, weights = np.array([1.0, 3.0, 4.0, 8.0]), np.array([1.0, -1.0, 2.0, 1.0])
    rows = sr.Array({"s": samples, "w": weights}).repartition(2)
    h = computed(sr.hist.Hist.new.Bool().WeightedMean().fill(True, sample=rows.s, weight=rows.w))
    mean = np.average(samples, weights=weights)
    assert h.view().value[1] == pytest.approx(mean)
    spread = h.view()["_sum_of_weighted_deltas_squared"][1]
    assert spread == pytest.approx(np.sum(weights * (samples - mean) ** 2))
