"""Rectangular arrays, eager and partitioned, against array-api-strict."""

import inspect

import array_api_strict
import numpy as np
import pytest

import serrate as sr
from serrate import array_api as xp
from serrate.operations.numpy_functions import matrices
from tests.array_api.agreement import assert_conforms, on
from tests.oracle import computed

CUBE = (np.arange(24, dtype=np.float32) * 7 % 11).reshape(4, 2, 3)
NAN = np.array([[2.0, np.nan, -1.0], [0.5, 3.0, 3.0], [np.nan, 2.0, 0.5]])
AXES = [None, 0, -1, (0, 2), (1, 2), (0, 1), ()]

CASES = {
    "sum": lambda xp, x: [xp.sum(x, axis=k, keepdims=k != (0, 1)) for k in AXES],
    "max": lambda xp, x: [xp.max(x, axis=k) for k in AXES],
    "statistics": lambda xp, x: [xp.mean(x, axis=(0, 2)), xp.std(x, axis=0, correction=1)],
    "argmin": lambda xp, x: [xp.argmin(x, axis=k) for k in (None, 0, 2)],
    "permute": lambda xp, x: [xp.permute_dims(x, (2, 0, 1)), x.mT, x[:, 0, :].T],
    "reshape": lambda xp, x: [xp.reshape(x, s) for s in [(-1,), (-1, 2), (3, -1), (6, 4)]],
    "expand": lambda xp, x: [xp.expand_dims(x, axis=0), xp.squeeze(x[:, :1, :], axis=1)],
    "broadcast": lambda xp, x: xp.broadcast_to(x[:, :1, :], (2, 4, 5, 3)),
    "flip": lambda xp, x: [xp.flip(x), xp.flip(x, axis=1)],
    "roll": lambda xp, x: [xp.roll(x, 5), xp.roll(x, (1, -1), axis=(0, 2))],
    "join": lambda xp, x: [xp.concat([x, x], axis=2), xp.concat([x, x]), xp.stack([x, x], axis=1)],
    "take": lambda xp, x: [xp.take(x, xp.asarray([1, 0, 1]), axis=k) for k in (0, 2)],
    "repeat": lambda xp, x: [xp.repeat(x, xp.asarray([2, 0, 1]), axis=2), xp.repeat(x, 2)],
    "tile": lambda xp, x: [xp.tile(x, (2, 1, 1, 2)), xp.tile(x, (0, 1, 1))],
    "index": lambda xp, x: [x[1, 0, 2], x[x > 5], x[x[..., 0] > 2], x[None, ::-2, 1, :]],
    "triangles": lambda xp, x: [xp.tril(x), xp.triu(x[:, 0, :], k=-1)],
    "matmul": lambda xp, x: [x @ x.mT, x[:, 0, :].T @ x[:, 1, :], x[:, 0, 0] @ x[:, 1, :]],
    "products": lambda xp, x: [xp.vecdot(x, x), xp.tensordot(x, x, axes=((1, 2), (1, 2)))],
    "unique": lambda xp, x: xp.unique_all(x),
    "nonzero": lambda xp, x: xp.nonzero(x > 6),
    "sort": lambda xp, x: [xp.sort(x, axis=0), xp.argsort(x, descending=True)],
    "meshgrid": lambda xp, x: xp.meshgrid(x[:, 0, 0], x[:, 1, 1]),
    "last axes line up": lambda xp, x: xp.permute_dims(x[:2, :, 0], (1, 0)) - x[:2, 0, 1],
}


@pytest.mark.parametrize("where", ["numpy", "lazy"])
@pytest.mark.parametrize("name", CASES)
def test_functions(name, where):
    assert_conforms(CASES[name], where, CUBE)


@pytest.mark.parametrize("where", ["numpy", "lazy"])
def test_nan_follows_the_standard_and_not_awkward(where):
    def function(xp, x):
        return xp.min(x, axis=1), xp.sort(x), xp.argsort(x, axis=0), *xp.unique_counts(x)

    assert_conforms(function, where, NAN)


def test_products_in_blocks(monkeypatch):
    monkeypatch.setattr(matrices, "_MOST_PRODUCTS", 1)
    assert_conforms(CASES["matmul"], "numpy", CUBE)


def test_every_function_has_the_standards_parameters():
    later = {"broadcast_shapes", "cumulative_prod", "isin", "nextafter", "reciprocal"}
    for name in set(array_api_strict.__all__) - later:
        theirs = getattr(array_api_strict, name)
        if inspect.isfunction(theirs) and "strict" not in name:
            ours = inspect.signature(getattr(xp, name)).parameters
            assert list(ours) == list(inspect.signature(theirs).parameters), name


def portable(x):
    xp = x.__array_namespace__()
    z = (x - xp.mean(x, axis=0)) / xp.std(x, axis=0)
    z += 1.0
    weights = xp.exp(z - xp.max(z, axis=1, keepdims=True))
    scores = xp.where(weights > 0.5, weights, xp.zeros_like(weights)) @ xp.linspace(
        0, 1, x.shape[1]
    )
    return xp.cumulative_sum(scores) / x[0, 1]


def test_a_portable_function_gives_one_answer():
    data = np.random.default_rng(0).normal(size=(40, 3))
    for x in sr.Array(data), xp.asarray(data), sr.Array(data).repartition(npartitions=3):
        np.testing.assert_allclose(np.asarray(computed(portable(x))), portable(data), 1e-12)


def test_rows_stay_in_their_partitions():
    x = on("lazy", CUBE)
    kept = [x.mT, xp.reshape(x, (-1, 3)), xp.reshape(x, (x.shape[0], -1)), x @ xp.ones((3, 2))]
    kept += [xp.repeat(x, 2, axis=0), xp.sum(x, axis=(1, 2)), xp.tril(x), xp.nonzero(x)[0]]
    assert [each.npartitions for each in kept] == [x.npartitions] * len(kept)


def test_numpy_reaches_the_same_operations():
    def function(x):
        return [
            *(np.moveaxis(x, 0, 2), np.reshape(x, (2, -1)), np.tile(x, 2), np.roll(x, 1, 1)),
            *(np.unique(np.sqrt(x - 3)), np.matmul(x, np.ones(3)), np.var(x, axis=(0, 2))),
            *(np.take(x, [7, -1]), np.take(x, [1, 1], axis=2)),
        ]

    with np.errstate(invalid="ignore"):
        expected = function(CUBE.astype(float))
    for ours, theirs in zip(function(sr.Array(CUBE.astype(float))), expected, strict=True):
        np.testing.assert_allclose(np.asarray(ours), theirs, strict=True)


@pytest.mark.parametrize("where", ["numpy", "lazy"])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (lambda x: xp.reshape(x, (5, -1)), "cannot reshape 24 items"),
        (lambda x: xp.broadcast_to(x, (5, 2, 3)), "size 4 to size 5"),
        (lambda x: xp.repeat(x, xp.asarray([1, -1]), axis=1), "-1 times"),
        (lambda x: xp.repeat(x, xp.asarray([1, 2]), axis=0), "4 items to repeat, but 2"),
        (lambda x: xp.max(x[x > 99]), "no max of no values"),
        (lambda x: xp.concat([x, x.mT]), "cannot join"),
        (lambda x: x @ x, "cannot sum products"),
        (lambda x: x[:, 0, :].T @ x[:1, 0, :], r"sizes \(4,\) and \(1,\)|4 items with one of 1"),
    ],
)
def test_bad_shapes(bad, message, where):
    # A lazy array's error goes on to quote the line above, and with it the message.
    with pytest.raises(ValueError, match=f"^.*({message})"):
        computed(bad(on(where, CUBE)))


@pytest.mark.parametrize("is_lazy", [False, True])
def test_functions_of_later_versions_that_scipy_uses(is_lazy):
    def results(xp, x):
        yield from (xp.take_along_axis(x, xp.argsort(x, axis=k), axis=k) for k in (0, 1, -1))
        yield from (xp.diff(x, n=2, prepend=x), xp.diff(x, axis=0), xp.count_nonzero(x, axis=1))

    values = np.random.default_rng(0).permutation(24).reshape(4, 2, 3)
    ours = sr.Array(values).repartition(2) if is_lazy else xp.asarray(values)
    for found, expected in zip(computed([*results(xp, ours)]), results(np, values), strict=True):
        assert found.to_list() == expected.tolist()
