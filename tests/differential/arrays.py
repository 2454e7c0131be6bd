"""Random Awkward arrays, in the many encodings that one type can have."""

import awkward as ak
import numpy as np
from awkward import contents
from awkward.index import Index8, Index64

DTYPES = ["float64", "int64", "float32", "int32", "bool", "uint8"]
FLOATS = [0.0, 1.0, -1.5, 2.0, 2.0, 7.25, -3.0, 0.5, np.inf, np.nan]


def random_array(random):
    return ak.Array(_layout(random, random.randint(0, 6), depth=random.randint(0, 3)))


def random_edges(random, rows):
    """Return where to cut some rows into partitions, some of which may be empty."""
    return sorted(random.randint(0, rows) for _ in range(random.randint(0, 3)))


def _integers(random, count, low, high):
    return np.array([random.randint(low, high) for _ in range(count)], np.int64)


def _layout(random, length, depth, optional=True):
    if optional and random.randint(0, 3) == 3:
        return _option(random, length, depth)
    if depth == 0:
        return random.choice([_numbers] * 9 + [_strings])(random, length)
    return random.choice([_lists] * 7 + [_regular, _record, _union])(random, length, depth - 1)


def _numbers(random, length):
    dtype = np.dtype(random.choice(DTYPES))
    if dtype.kind == "f":
        return contents.NumpyArray(np.array([random.choice(FLOATS) for _ in range(length)], dtype))
    return contents.NumpyArray(_integers(random, length, -3 * (dtype.kind == "i"), 4).astype(dtype))


def _strings(random, length):
    words = [random.choice(["", "a", "ab", "b", "é"]) for _ in range(length + 1)]
    return ak.to_layout(words)[:length]


def _option(random, length, depth):
    content = _layout(random, length, depth, optional=False)
    valid = _integers(random, length, 0, 3) < 3
    if content.is_union or random.randint(0, 1):
        index = Index64(np.where(valid, np.arange(length)[::-1], -1))
        return contents.IndexedOptionArray.simplified(index, content)
    return contents.ByteMaskedArray(Index8(valid.astype(np.int8)), content, valid_when=True)


def _lists(random, length, depth):
    counts, gaps = (
        _integers(random, length, 0, 3),
        _integers(random, length, 0, random.randint(0, 1)),
    )
    stops = np.cumsum(counts + gaps)
    content = _layout(random, int(stops[-1]) if length else 0, depth)
    return contents.ListArray(Index64(stops - counts), Index64(stops), content)


def _regular(random, length, depth):
    size = random.randint(1, 3)
    return contents.RegularArray(_layout(random, length * size, depth), size)


def _record(random, length, depth):
    fields = [_layout(random, length, depth) for _ in "xy"]
    return contents.RecordArray(fields, ["x", "y"], length)


def _union(random, length, depth):
    variants = [_numbers(random, length), _lists(random, length, 0)]
    tags = Index8(_integers(random, length, 0, 1).astype(np.int8))
    return contents.UnionArray(tags, Index64(np.arange(length)), variants)
