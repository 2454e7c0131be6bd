import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate.backends.tracer import as_node
from serrate.execution.plan.plan import Stage
from serrate.execution.plan.planner import make_plan
from serrate.layouts.buffers import to_buffers
from tests.oracle import assert_agrees, assert_refuses, assert_same, computed, partitioned, variants
from tests.samples import NUMBERS, OTHERS

nan = float("nan")
LISTS = ak.Array([[3.0, 1, 2.5], [], [5, 4, 9, 1], [-4, 2, 7], [0, 9, 8, 7]])


def of_one(x, weight=None, **options):
    return [
        ak.mean(x, weight, **options),
        ak.var(x, weight, **options),
        ak.std(x, weight, ddof=1, **options),
        ak.moment(x, 3, weight, **options),
    ]


def of_two(x, y, weight=None, **options):
    return [f(x, y, weight, **options) for f in (ak.covar, ak.corr, ak.linear_fit)]


@pytest.mark.parametrize(
    ("name", "axis"),
    [
        *[("flat_missing", 0), ("float32", 1), ("missing", None), ("missing", 1), ("regular", 0)],
        *[("deep", 2), ("deep_missing", -1), ("no_rows", 1)],
    ],
)
def test_mean_variance_and_moment(name, axis):
    assert_agrees(lambda x: of_one(x, axis=axis), NUMBERS[name])


@pytest.mark.parametrize("axis", [None, 1])
@pytest.mark.parametrize("weigh", [lambda x: None, lambda x: x * x + 1, lambda x: ak.num(x) + 0.5])
def test_weights_and_pairs(axis, weigh):
    def statistics(x):
        weight = weigh(x)
        return of_one(x, weight, axis=axis) + of_two(x, np.sin(x), weight, axis=axis)

    assert_agrees(statistics, LISTS)


@pytest.mark.parametrize("axis", [None, 1])
@pytest.mark.parametrize(("keepdims", "mask_identity"), [(True, False), (False, True)])
def test_keepdims_and_mask_identity(axis, keepdims, mask_identity):
    assert_agrees(
        lambda x: of_one(x, axis=axis, keepdims=keepdims, mask_identity=mask_identity), LISTS
    )


@pytest.mark.parametrize("options", [{}, {"mask_identity": True}, {"keepdims": True}])
def test_a_fit_holds_its_lists_and_options_in_its_fields(options):
    assert_agrees(lambda x: ak.linear_fit(x, x * x, axis=1, **options), [[1.0, 2, 4], None, []])


def test_columns_of_ragged_lists():
    padded = ak.to_numpy(ak.fill_none(ak.pad_none(LISTS, 4), nan))
    for x, compile in variants(LISTS):
        results = computed([sr.mean(x, axis=0), sr.var(x, axis=0), sr.covar(x, x, axis=0)], compile)
        expected = [f(padded, axis=0) for f in (np.nanmean, np.nanvar, np.nanvar)]
        assert_same(results, expected)


@pytest.mark.parametrize("axis", [None, 1])
def test_nan_forms(axis):
    data = [[1.0, nan, 4.0], [nan], [], [2.0, None, 7.0]]
    assert_agrees(lambda x: [f(x, axis=axis) for f in (ak.nanmean, ak.nanvar, ak.nanstd)], data)


def test_complex_numbers():
    data = [[1 + 2j, 1 - 1j, 3j], [2, 1j]]
    assert_agrees(lambda x: [of_one(x, axis=axis) for axis in (None, 1)], data)


def test_the_mean_of_durations_is_a_duration():
    data = sr.Array(ak.unflatten(np.array([3, 5, "NaT", 1], "m8[s]"), [2, 0, 2]))
    expected = np.array([4, "NaT", "NaT"], "m8[s]")
    np.testing.assert_array_equal(np.asarray(sr.mean(data, axis=1)), expected, strict=True)


@pytest.mark.parametrize("in_lists", [False, True])
def test_an_offset_costs_no_precision(in_lists):
    u, v = np.random.default_rng(1).integers(-1000, 1000, (2, 3000)) / 256
    columns = ak.zip({"x": u + 1e9, "y": 2 * u + v - 1e9})
    expected = [np.var(u), np.cov(u, 2 * u + v, bias=True)[0, 1], np.corrcoef(u, 2 * u + v)[0, 1]]
    expected.append(np.polyfit(u, 2 * u + v, 1)[0])
    for data, compile in variants(ak.unflatten(columns, [3000]) if in_lists else columns):
        x, y = data.x, data.y
        results = [sr.var(x, axis=-1), sr.covar(x, y, axis=-1), sr.corr(x, y, axis=-1)]
        results.append(sr.linear_fit(x, y, axis=-1).slope)
        actual = [np.asarray(result).item() for result in computed(results, compile)]
        np.testing.assert_allclose(actual, expected, rtol=1e-12)


def test_weights_that_cancel_within_a_partition():
    data = ak.zip({"x": [1.0, 4.0, 2.0, 8.0, 1e12], "w": [1.0, -1.0, 3.0, 2.0, 0.0]})
    lazy = partitioned(data, 2, 4)
    assert computed(sr.var(lazy.x, lazy.w)) == pytest.approx(ak.var(data.x, data.w), rel=1e-13)


def test_equal_values_have_no_spread():
    assert sr.std([0.1] * 7, np.linspace(0.3, 1.7, 7)) == pytest.approx(0, abs=1e-20)


@pytest.mark.parametrize("axis", [None, 0])
def test_the_rows_are_read_once(axis):
    x = partitioned(LISTS, 2)
    for result in of_one(x, x, axis=axis) + of_two(x, x * x, axis=axis):
        plan, _ = make_plan([as_node(buffer) for buffer in to_buffers(result._layout).values()])
        assert sum(isinstance(step, Stage) for step in plan.phases) == 1


@pytest.mark.parametrize("name", ["flat", "float32", "missing", "deep"])
def test_softmax(name):
    assert_agrees(lambda x: [ak.softmax(x), ak.softmax(x, mask_identity=True)], NUMBERS[name], 1e-5)


def test_softmax_of_a_square_array_normalises_its_rows():
    square = np.array([[1.0, 2.0], [5.0, 3.0]])
    expected = np.exp(square) / np.exp(square).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.asarray(sr.softmax(square)), expected)


@pytest.mark.parametrize(
    ("bad", "kind", "message"),
    [
        (lambda x: ak.mean(x, axis=1), TypeError, r"\{x: int64, y: float64\}"),
        (lambda x: ak.mean(x.x, x.y[:, :1], axis=1), ValueError, "cannot broadcast"),
        (lambda x: ak.softmax(x.y, axis=0), NotImplementedError, "axis=-1"),
    ],
)
def test_what_awkward_refuses(bad, kind, message):
    assert_refuses(bad, OTHERS["records"], kind, message)
