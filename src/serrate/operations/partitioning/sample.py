"""`sr.sample`."""

from __future__ import annotations

import numpy as np

from serrate.algorithms.indexing.positions import Span
from serrate.algorithms.indexing.row_index import slice_rows
from serrate.algorithms.rows.gather import row_numbers
from serrate.algorithms.structure.flatten import filter_items
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.execution.settings import at_least
from serrate.operations.registration import operation

_BITS = 53
"""A probability has no more bits than this."""


@operation
def sample(
    array: ArrayLike,
    factor: int | None = None,
    probability: float | None = None,
    *,
    seed: int | None = None,
) -> Array:
    """Return some of the rows, in order. Which ones does not depend on the partitions.

    Args:
        array: The rows.
        factor: Keep the first of every so many rows.
        probability: Or keep each row with this probability.
        seed: Samples with one seed and one probability keep the rows at the same positions. By
            default, each call draws a seed, so its result is the same each time it is computed.

    >>> sr.sample(sr.Array([1, 2, 3, 4, 5]).repartition(2), factor=2).compute().to_list()
    [1, 3, 5]
    """
    layout = to_layout(array)
    if factor is not None and probability is None:
        return Array(slice_rows(layout, Span(None, None, at_least(1, "factor", factor))))
    if factor is not None or probability is None:
        raise ValueError(
            "sample needs one way to choose rows\nPass either factor= or probability=."
        )
    if not 0 <= probability <= 1:
        raise ValueError(f"a probability cannot be {probability}\nPass one from 0 to 1.")
    xp, (start,) = layout.xp, np.random.SeedSequence(seed).generate_state(1, np.uint64)
    words = _splitmix(xp, start, row_numbers(xp, layout.length))
    draws = xp.map("right_shift", words, np.uint64(64 - _BITS))
    return Array(filter_items(layout, xp.less(draws, np.uint64(float(probability) * 2**_BITS))))


def _splitmix(xp: NumpyLike, start: np.uint64, positions: Buffer) -> Buffer:
    """Return the words at some positions of a SplitMix64 stream (Steele, Lea and Flood, 2014)."""

    def folded(words: Buffer, shift: int) -> Buffer:
        return xp.map("bitwise_xor", words, xp.map("right_shift", words, np.uint64(shift)))

    steps = xp.multiply(xp.astype(positions, np.uint64), np.uint64(0x9E3779B97F4A7C15))
    words = xp.multiply(folded(xp.add(steps, start), 30), np.uint64(0xBF58476D1CE4E5B9))
    return folded(xp.multiply(folded(words, 27), np.uint64(0x94D049BB133111EB)), 31)
