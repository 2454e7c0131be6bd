"""The smooth cut and the smoothed fill, against SciPy."""

import awkward as ak
import hist
import numpy as np
import pytest
import scipy.special
import scipy.stats

import serrate as sr
from tests.oracle import computed, partitioned

VALUES = ak.Array([[0.1, 2.9, -4.0], [], [1.0, 7.0, 3.05], [2.0]])
WEIGHTS = ak.Array([2.0, 5.0, -1.0, 0.5])


def test_a_smooth_cut_is_the_logistic_function():
    x = np.array([0, 29, 31, 250], np.uint8)
    expected = scipy.special.expit((x - 30.0) / 2)
    np.testing.assert_allclose(sr.smooth_cut(sr.Array(x), 30, 2), expected)
    np.testing.assert_allclose(sr.smooth_cut(30, sr.Array(x), 2), 1 - expected, atol=1e-15)


def test_a_cut_far_from_the_data_has_a_finite_gradient():
    x = sr.Array([-1e9, 0.0, 1e9])
    assert sr.grad(lambda p: sr.sum(sr.smooth_cut(x, p, 1.0)), scheduler="sync")(0.0) == -0.25


@pytest.mark.parametrize("bandwidth", [0.01, 0.3, 5.0])
def test_a_bin_gets_the_part_of_each_kernel_that_lies_in_it(bandwidth):
    edges = [0, 0.5, 0.6, 1, 2, 3]
    h = sr.hist.Hist.new.StrCat(["a", "b"], name="set").Var(edges).Weight()
    sr.smooth_fill(h, partitioned(VALUES, 2), bandwidth=bandwidth, weight=WEIGHTS, set="b")

    x, w = (ak.flatten(each).to_numpy() for each in ak.broadcast_arrays(VALUES, WEIGHTS))
    kernel = scipy.stats.beta(4, 4, loc=x[:, None] - 3 * bandwidth, scale=6 * bandwidth)
    np.testing.assert_allclose(kernel.std(), bandwidth)
    parts = np.diff(kernel.cdf([-np.inf, *edges, np.inf])) * w[:, None]
    result = computed(h)["b", :]
    np.testing.assert_allclose(result.values(flow=True), parts.sum(0), atol=1e-12)
    np.testing.assert_allclose(result.variances(flow=True), (parts**2).sum(0), atol=1e-12)


def test_values_that_are_not_finite_go_where_a_plain_fill_puts_them():
    x = sr.Array([np.nan, np.inf, -np.inf, None])
    h = sr.smooth_fill(sr.hist.Hist.new.Reg(2, 0, 1).Double(), x, bandwidth=0.2)
    assert h.values(flow=True).to_list() == [1, 0, 0, 2]


def test_bad_input_is_refused():
    new = sr.hist.Hist.new
    with pytest.raises(ValueError, match="width of a cut"):
        sr.smooth_cut(VALUES, 1, 0)
    with pytest.raises(ValueError, match="bandwidth"):
        sr.smooth_fill(new.Reg(2, 0, 1).Double(), VALUES, bandwidth=0)
    for h, message in [
        (new.Reg(2, 0, 1, circular=True).Double(), "cannot smooth along"),
        (new.Int(0, 3).Double(), "cannot smooth along"),
        (new.Reg(2, 0, 1).Reg(2, 0, 1).Double(), "Name every axis"),
        (hist.Hist.new.Reg(2, 0, 1).Double(), "histogram of Serrate's"),
    ]:
        with pytest.raises(TypeError, match=message):
            sr.smooth_fill(h, VALUES, bandwidth=1)
