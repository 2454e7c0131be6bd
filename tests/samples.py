"""Small arrays of many types, for comparing operations with Awkward's."""

import awkward as ak
import numpy as np

NUMBERS = {
    "flat": ak.Array([3, -1, 4, 1, 5]),
    "flat_missing": ak.Array([2.5, None, -1.0, None, 7.0]),
    "ragged": ak.Array([[3, 1, 2], [], [5, 5], [-4], [0, 9, 8, 7]]),
    "float32": ak.values_astype(ak.Array([[1.5, -2.25], [], [4.0], [0.5, 8.0, 3.0]]), np.float32),
    "missing": ak.Array([[1, None, 3], None, [], [4], [None, None], [6, 2]]),
    "deep": ak.Array([[[1, 7], [], [4]], [], [[9, 2, 5], [3, 8]], [[]], [[6], [0, 11]]]),
    "deep_missing": ak.Array([[[1, 2], None, [3]], [], None, [[None, 5], [4]], [None]]),
    "regular": ak.to_regular(ak.Array([[4, 1, 3], [2, 6, 5], [9, 7, 8], [0, -1, 2]])),
    "ragged_regular": ak.to_regular(ak.Array([[[2, 1], [3, 4]], [], [[6, 5]], [[0, 9]]]), axis=2),
    "no_rows": ak.Array([[1.5]])[:0],
}
OTHERS = {
    "records": ak.Array([[{"x": 1, "y": 1.5}, {"x": 2, "y": -1.0}], [], [{"x": 3, "y": 0.5}]]),
    "missing_records": ak.Array([[{"x": 1, "y": None}, None], None, [{"x": 3, "y": 0.5}], []]),
    "strings": ak.Array([["a", "bc"], [], ["", "zürich", "a"]]),
    "mixed": ak.Array([[1, "a"], [], [2.5, "bc", 3]]),
}
EVERY = NUMBERS | OTHERS


def with_axes(samples, first=0):
    """Return ``(name, axis)`` for every axis of each sample from ``first`` on, and for the last."""
    return [
        (name, axis)
        for name, array in samples.items()
        if array.ndim > first
        for axis in [*range(first, array.ndim), -1]
    ]
