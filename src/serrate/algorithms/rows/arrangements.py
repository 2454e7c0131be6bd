"""What can be done with rows once all that have related keys are in one place.

Each arrangement is a function of NumPy keys, and returns positions: of single rows, or lists of
them.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from serrate.algorithms.grouping.key_order import codes_of, codes_together
from serrate.backends.cpu.nplike import NUMPY
from serrate.layouts.layout import Layout, Leaf, List, unmask
from serrate.layouts.segments import Segments


@dataclass(frozen=True)
class Sorted:
    """The rows in the order of their keys.

    Attributes:
        descending: A flag for all the keys' fields, or one for each.
        limit: How many of the first rows are wanted, if not all.
        is_routed: Whether the keys' first field is the partition that each row must go to.
    """

    descending: tuple[bool, ...] = ()
    limit: int | None = None
    is_routed: bool = False

    def __call__(self, keys: Layout) -> Leaf:
        codes = codes_of(keys, self.descending)
        return Leaf(NUMPY, codes.order() if self.limit is None else codes.first(self.limit))


@dataclass(frozen=True)
class Grouped:
    """A list of rows for each distinct key, in the order of the keys."""

    def __call__(self, keys: Layout) -> List:
        order, counts = codes_of(keys).runs()
        return List.from_counts(counts, Leaf(NUMPY, order))


@dataclass(frozen=True)
class Matched:
    """For each key, the list of a table's rows that have it. A missing key matches nothing."""

    def __call__(self, keys: Layout, table: Layout) -> List:
        wanted, stored = codes_together(keys, table)
        order, counts = stored.runs()
        groups = Segments(NUMPY, counts)
        distinct = stored.values[order[groups.starts]]
        place = np.searchsorted(distinct, wanted.values)
        is_found = (place < len(distinct)) & (NUMPY.take(distinct, place) == wanted.values)
        valid, _ = unmask(keys)
        place = np.where(is_found if valid is None else is_found & valid, place, -1)
        return List(groups.take(place), Leaf(NUMPY, order))


Arrangement: TypeAlias = Sorted | Grouped | Matched
