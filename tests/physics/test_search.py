import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import serrate as sr
from serrate.physics._search import rank

TENTHS = st.integers(-300, 300).map(lambda k: k / 10)


@settings(max_examples=60)
@given(st.sets(TENTHS, max_size=20), st.sets(st.floats(allow_nan=False), max_size=1))
def test_rank_is_numpys_search_at_and_around_edges(tenths, other):
    edges = np.array(sorted(tenths | other), float)
    with np.errstate(over="ignore"):
        near = [np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), edges + 0.05]
        wide = np.concatenate([edges, *near, [np.nan, np.inf, -np.inf, 0]])
        narrow = wide.astype(np.float32)
    for values in (wide, narrow):
        expected = np.searchsorted(edges, values, side="right")
        np.testing.assert_array_equal(rank(edges, sr.Array(values)), expected, strict=True)


@settings(max_examples=40, derandomize=True)
@given(st.sets(st.integers(0, 40), max_size=6), st.sampled_from([-(2**63), -20, 2**63 - 41]))
def test_rank_of_integers_is_numpys_search_even_at_the_ends_of_their_range(steps, start):
    edges = np.array(sorted(start + step for step in steps), np.int64)
    wide = np.concatenate([edges - 1, edges, edges + 1, [-(2**63), 2**63 - 1, 0]])
    for values in (wide, wide.astype(np.int8)):
        expected = np.searchsorted(edges, values, side="right")
        np.testing.assert_array_equal(rank(edges, sr.Array(values)), expected, strict=True)
