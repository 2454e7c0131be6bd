import awkward as ak
import numpy as np
import pytest

import serrate as sr
from tests.oracle import assert_agrees, assert_refuses, computed, partitioned, variants
from tests.samples import NUMBERS, OTHERS

UFUNCS = sorted(
    {x for x in vars(np).values() if isinstance(x, np.ufunc) and x.signature is None},
    key=lambda ufunc: ufunc.__name__,
)
FLOATS = [0.5, -2.75, 0.0, -0.0, np.inf, np.nan, 5e-324, 1e-40, 3.0]
SAMPLES = [
    *(np.array(FLOATS, dtype) for dtype in ("float64", "float32", "complex128")),
    *(np.array([3, 1, 0, 7, 2, 5, 1, 4, 2]).astype(x) for x in ("int16", "uint64", "bool")),
    *(np.array([3, "NaT", 0, 7, 2, -5, 1, 4, 2], dtype) for dtype in ("m8[s]", "M8[D]")),
]
COUNTS = [4, 0, 5]


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def assert_matches(actual, expected):
    assert actual.dtype == expected.dtype
    if expected.dtype.kind in "fc":
        np.testing.assert_allclose(actual, expected, rtol=1e-3 if expected.itemsize == 2 else 1e-6)
    else:
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_every_ufunc_agrees_with_numpy(ufunc):
    results, expected = [], []
    for sample in SAMPLES:
        second = SAMPLES[3] if ufunc is np.ldexp else sample[::-1].copy()
        pairs = ak.unflatten(ak.zip([sample, second]), COUNTS)
        arrays = [sr.unzip(x)[: ufunc.nin] for x in (sr.Array(pairs), partitioned(pairs, 1))]
        try:
            with np.errstate(all="ignore"):
                wanted = as_tuple(ufunc(*[sample, second][: ufunc.nin]))
        except TypeError:
            for operands in arrays:
                with pytest.raises(TypeError):
                    ufunc(*operands)
            continue
        for operands in arrays:
            results += [sr.flatten(x) for x in as_tuple(ufunc(*operands))]
            expected += wanted
    assert results
    for actual, wanted in zip(computed(results, "always"), expected, strict=True):
        assert_matches(np.asarray(actual), wanted)


def test_two_results_keep_the_structure():
    assert_agrees(lambda x: [divmod(x, 2), divmod(7, x), np.modf(x / 4)], NUMBERS["missing"])


def test_dtype_chooses_the_loop():
    def sums(x):
        return np.add(x, 100, dtype=np.int16), np.divide(x, 3, dtype="float32")

    assert_agrees(sums, ak.values_astype([[100], [], [1, 2]], np.int8))
    assert_refuses(lambda x: np.add(x, 1, dtype=np.int64), [[1.5]], TypeError)


def test_times_and_scalars_of_other_units():
    def arithmetic(x):
        since = x - np.datetime64("1970-01-02T12")
        hour = np.timedelta64(1, "h")
        return (
            x + hour,
            since,
            since / hour,
            since * 2,
            since // hour,
            x > np.datetime64("1970-01-03"),
        )

    assert_agrees(arithmetic, ak.unflatten(np.array([1, 2, 5], "M8[D]"), [2, 0, 1]))


@pytest.mark.parametrize(
    "ufunc", [np.add, np.multiply, np.minimum, np.fmax, np.logical_and, np.logical_or]
)
def test_reduce(ufunc):
    data = np.array([[1.0, 0.0, 3.0], [4.0, 5.0, -6.0]])
    for x, compile in variants(ak.Array(data)):
        for options in ({}, {"axis": 1, "keepdims": True}):
            actual = computed(ufunc.reduce(x, **options), compile)
            assert actual.to_list() == ufunc.reduce(data, **options).tolist()


@pytest.mark.parametrize(
    ("bad", "kind", "message"),
    [
        (lambda x: np.subtract.reduce(x.x), TypeError, "subtract.reduce"),
        (lambda x: np.add(x.x, 1, out=x.x), TypeError, "out="),
        (lambda x: x.y & x.y, TypeError, "bitwise_and"),
    ],
)
def test_what_awkward_refuses(bad, kind, message):
    assert_refuses(bad, OTHERS["records"], kind, message)


def test_scipy_special_functions():
    special = pytest.importorskip("scipy.special")

    def functions(x):
        return special.erf(x), special.gammainc(2.5, abs(x)), special.sici(x * 0.5)

    assert_agrees(functions, NUMBERS["deep_missing"])


def test_a_foreign_ufunc_sees_only_the_items_that_are_there():
    special = pytest.importorskip("scipy.special")
    for x, compile in variants(ak.Array([[4.0, -1.0], [], [0.0, 3.0]])):
        with special.errstate(all="raise"):
            result = computed(special.gamma(sr.mask(x, x > 0)), compile)
            assert result.to_list() == [[6.0, None], [], [None, 2.0]]
            with pytest.raises(special.SpecialFunctionError):
                computed(special.gamma(x), compile)


@pytest.mark.parametrize("signatures", [[], ["float64(int64, float64)"]])
def test_numba_vectorize(signatures):
    numba = pytest.importorskip("numba")
    scaled = numba.vectorize(signatures)(lambda x, y: x * y + 1)
    for x, compile in variants(ak.Array([[1, None], [], [3]])):
        assert computed(scaled(x, 0.5), compile).to_list() == [[1.5, None], [], [2.5]]
