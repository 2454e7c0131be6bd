import awkward as ak
import dask
import numpy as np
import pytest
from scipy import stats

import serrate as sr
from serrate.physics import random
from serrate.physics.random import distributions
from serrate.physics.random.philox import philox
from tests.oracle import computed, variants

KEYS = sr.Array(np.arange(100_000))
EVENTS = ak.Array({"event": [7, -1, 2**62, 8], "pt": [[1.0, 50.0], [], [0.0, 3.0, 9e3], [31.0]]})


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [
        ([0] * 4, [0] * 2, "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
        ([2**32 - 1] * 4, [2**32 - 1] * 2, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
            [0xA4093822, 0x299F31D0],
            "d16cfe09 94fdcceb 5001e420 24126ea1",
        ),
    ],
)
def test_philox_gives_the_known_answers_of_random123(counter, key, expected):
    expected = [int(word, 16) for word in expected.split()]
    assert philox(counter, key) == expected
    arrays = [sr.Array(np.array([word], np.uint64)) for word in counter]
    assert [word[0] for word in philox(arrays, key)] == expected


def draws(events):
    keys = 1, events.event, sr.local_index(events.pt)
    return random.uniform(*keys), random.normal(*keys), random.poisson(*keys, lam=events.pt)


def one_at_a_time():
    rows = [(1, e.event, k, pt) for e in EVENTS for k, pt in enumerate(e.pt)]
    return np.array(
        [[random.uniform(*k), random.normal(*k), random.poisson(*k, lam=pt)] for *k, pt in rows]
    ).T


def assert_as_alone(results):
    uniform, normal, poisson = (sr.to_numpy(sr.flatten(result)) for result in results)
    expected = one_at_a_time()
    np.testing.assert_array_equal([uniform, poisson], expected[::2])
    np.testing.assert_allclose(normal, expected[1], rtol=1e-12)
    assert poisson.dtype == np.int64


def test_an_item_gets_its_number_under_any_partitioning():
    for events, _ in variants(EVENTS):
        assert_as_alone(computed(draws(events), "never"))


def test_an_item_gets_its_number_on_every_backend(backend):
    results = draws(sr.from_awkward(EVENTS, npartitions=2))
    assert "opaque" not in sr.explain(*results)
    with dask.config.set({"serrate.backend": backend}):
        assert_as_alone(computed(results, "always"))


def test_keys_count_by_value_whatever_their_dtype():
    narrow = sr.Array(np.array([-3, 100], np.int8))
    assert random.uniform(narrow).to_list() == [random.uniform(-3), random.uniform(100)]


def test_uniform_and_normal_numbers_have_their_distributions():
    flat = sr.to_numpy(random.uniform(KEYS, low=2, high=5))
    gaussian = sr.to_numpy(random.normal(KEYS, loc=1, scale=3))
    assert stats.kstest(flat, stats.uniform(2, 3).cdf).pvalue > 0.01
    assert stats.kstest(gaussian, stats.norm(1, 3).cdf).pvalue > 0.01


def test_seeds_distributions_and_arrangements_of_keys_are_independent():
    keys = KEYS[1:20_001]
    arrangements = [(keys,), (keys, 0), (0, keys), (keys + 1,), (keys << 32,), (keys, 0, 0)]
    streams = [random.uniform(*each) for each in arrangements]
    streams += [random.uniform(keys, seed=1), random.normal(keys) ** 2, random.poisson(keys)]
    correlations = np.corrcoef([sr.to_numpy(stream) for stream in streams])
    assert np.abs(correlations - np.eye(len(streams))).max() < 0.03


@pytest.mark.parametrize("mean", [0.01, 1, 7.5, 31.9, 32, 1000, 1e9])
def test_poisson_counts_have_their_distribution(mean):
    counts = sr.to_numpy(random.poisson(KEYS, lam=mean))
    marks = np.unique(counts)[::-1][:: len(np.unique(counts)) // 100 + 1]
    observed = (counts <= marks[:, None]).mean(axis=1)
    assert np.abs(observed - stats.poisson.cdf(marks, mean)).max() < 0.006
    assert counts.var() == pytest.approx(mean, rel=0.1)


def test_the_series_for_large_means_is_as_close_as_promised():
    counts = np.arange(5, 75)
    totals = stats.poisson.cdf(counts, 32)
    below, above = (stats.norm.ppf(np.clip(totals + x, 1e-16, 1 - 1e-16)) for x in (-1e-5, 1e-5))
    assert (distributions._large_count(32.0, below) <= counts).all()
    assert (distributions._large_count(32.0, above) > counts).all()


def test_bad_keys_and_means_are_refused():
    with pytest.raises(TypeError, match="need keys"):
        random.normal()
    with pytest.raises(TypeError, match="must be an integer, but got real"):
        random.uniform(EVENTS.pt)
    for mean in (-1.5, sr.Array([1, -1.5])):
        with pytest.raises(ValueError, match=r"the mean -1\.5"):
            random.poisson(KEYS[:2], lam=mean)
