"""What a column's repetition and definition levels say about the lists and masks above it."""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from serrate.interop.arrow.arrays import dtype_from_arrow, plain_type
from serrate.io.parquet.pages.framing import Page
from serrate.io.parquet.pages.native import count_items, unpack_bytes
from serrate.io.parquet.pages.thrift import read_varint
from serrate.ir.functions import BOOL, INDEX, DType
from serrate.layouts.buffers import BufferKey, Items, Path

Tallies: TypeAlias = dict[tuple[bytes, int, int], int]
"""A cache of how many values a page has, by its encoded levels, highest level and entry count."""

_LONGEST_RUN = 6
_OTHER_NUMBERS = (pa.bool_(), pa.float32(), pa.float64())
_STRINGS = (
    *(pa.string(), pa.large_string(), pa.string_view()),
    *(pa.binary(), pa.large_binary(), pa.binary_view()),
)
_UNITS = {"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_STORED = {"BOOLEAN": "?", "INT32": "i4", "INT64": "i8", "FLOAT": "f4", "DOUBLE": "f8"}


class Place(NamedTuple):
    """How many lists a buffer lies in, and the least definition level at which it has content."""

    depth: int
    defined: int


class Lineage(NamedTuple):
    """The way from a row down to a leaf of numbers, times or strings.

    Attributes:
        places: Of the buffers on the way, outermost first. The last is the leaf's data, or
            the codes of its strings.
        floors: For each depth, the least definition level of an entry that has an item there.
        highest: The definition level of an entry that has a value.
        stored: The dtype in the pages, which may be wider than ``dtype`` or differ in sign.
    """

    places: dict[BufferKey, Place]
    floors: list[int]
    highest: int
    stored: DType
    dtype: DType

    @classmethod
    def of(cls, field: pa.Field, path: Path, at: int, column: pq.ColumnSchema) -> Lineage | None:
        """Follow a path from the field at ``path[:at]``; None for a type not decoded here."""
        places, floors, level = {}, [0], 0
        for end in range(at, len(path) + 1):
            here, depth, arrow = path[:end], len(floors) - 1, plain_type(field.type)
            if field.nullable:
                level += 1
                places[BufferKey(here, "valid")] = Place(depth, level)
            if end == len(path):
                places[BufferKey(here, "data")] = Place(depth, level)
            elif arrow in _STRINGS and column.physical_type == "BYTE_ARRAY":
                places[BufferKey(here, "codes")] = Place(depth, level)
                break
            elif isinstance(arrow, pa.StructType):
                field = arrow.field(path[end])
            elif isinstance(arrow, pa.ListType | pa.LargeListType) and path[end] == Items():
                field, level = arrow.value_field, level + 1
                places[BufferKey(here, "counts")] = Place(depth, level)
                floors.append(level)
            else:
                return None
        if (depth, level) != (column.max_repetition_level, column.max_definition_level):
            return None
        if BufferKey(here, "codes") in places:
            return cls(places, floors, level, INDEX, INDEX)
        is_number = pa.types.is_integer(arrow) or arrow in _OTHER_NUMBERS
        if not ((is_number or _is_stored_time(arrow, column)) and column.physical_type in _STORED):
            return None
        dtype = dtype_from_arrow(arrow)
        return cls(places, floors, level, np.dtype(_STORED[column.physical_type]), dtype)


def _is_stored_time(arrow: pa.DataType, column: pq.ColumnSchema) -> bool:
    """Return whether a column holds timestamps in the unit that they are read in."""
    if not (pa.types.is_timestamp(arrow) and column.logical_type.type == "TIMESTAMP"):
        return False
    return bool(json.loads(column.logical_type.to_json())["timeUnit"] == _UNITS.get(arrow.unit))


class Levels:
    """The levels of one page, each kind decoded only if it is asked about."""

    def __init__(self, page: Page, lineage: Lineage) -> None:
        self._page, self._floors, self._highest = page, lineage.floors, lineage.highest
        self._deepest = len(lineage.floors) - 1
        # Most writers make every column nullable, and most columns then hold no null.
        self._is_full = not self._highest or _is_one_run(
            page.definitions, self._highest, page.entries
        )

    @cached_property
    def _definitions(self) -> NDArray[np.uint8]:
        return _unpack(self._page.definitions, self._highest, self._page.entries)

    @cached_property
    def _repetitions(self) -> NDArray[np.uint8]:
        return _unpack(self._page.repetitions, self._deepest, self._page.entries)

    def _starts(self, depth: int) -> NDArray[np.bool_]:
        """Return which entries start an item at a depth. At depth 0, those are rows."""
        if depth == self._deepest:
            return self._definitions >= self._floors[depth]
        is_new = self._repetitions <= depth
        return is_new & (self._definitions >= self._floors[depth]) if depth else is_new

    def counts(self, place: Place) -> NDArray[np.int64]:
        """Return how many items continue the previous page's last list, then each list's length."""
        return count_items(self._repetitions, self._definitions, self._floors, place.depth)

    def valid(self, place: Place) -> NDArray[np.bool_]:
        """Return an option's mask. An item under a missing one counts as present."""
        if self._is_full and place.depth == self._deepest:
            return np.ones(self._page.entries, BOOL)
        starts, valid = self._starts(place.depth), self._definitions != place.defined - 1
        return np.ones(np.count_nonzero(starts), BOOL) if valid.all() else valid[starts]

    def count_values(self, tallies: Tallies) -> int:
        """Return how many values the page holds, reusing a sibling's count for the same levels."""
        if self._is_full:
            return self._page.entries
        key = bytes(self._page.definitions), self._highest, self._page.entries
        if key not in tallies:
            tallies[key] = int(np.count_nonzero(self._definitions == self._highest))
        return tallies[key]

    def spread(self, values: NDArray[Any], fill: int) -> NDArray[Any]:
        """Return the page's values, with a fill for the items that are missing."""
        if self._is_full or self._highest == self._floors[-1]:
            return values
        starts = self._starts(self._deepest)
        if (items := np.count_nonzero(starts)) == len(values):
            return values
        spread = np.full(items, fill, values.dtype)
        spread[self._definitions[starts] == self._highest] = values
        return spread


def _is_one_run(runs: memoryview, level: int, count: int) -> bool:
    """Return whether some encoded levels are one level, repeated so many times."""
    if not 2 <= len(runs) <= _LONGEST_RUN or runs[-1] != level:
        return False
    return runs[-2] < 0x80 and read_varint(runs, 0) == (count << 1, len(runs) - 1)


def _unpack(runs: memoryview, highest: int, count: int) -> NDArray[np.uint8]:
    levels = unpack_bytes(runs, highest.bit_length(), count)
    if highest & (highest + 1) and levels.max(initial=0) > highest:
        raise ValueError("a page has a level that is deeper than its column")
    return levels
