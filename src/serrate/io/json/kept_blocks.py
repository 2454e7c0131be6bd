"""The blocks that were parsed to find a type, kept so that reading need not parse them again.

They stay in the process that looked at the file, until they are read or the array is dropped. Their
size is bounded by how much is looked at.
"""

from __future__ import annotations

import uuid
import weakref
from collections.abc import Hashable

import pyarrow as pa

_MOST_BYTES = 128 << 20


class KeptBlocks:
    """Parsed rows, by their file and their place in it."""

    def __init__(self) -> None:
        self._arrays: dict[Hashable, pa.StructArray] = {}
        self._bytes = 0

    def keep(self, place: Hashable, array: pa.StructArray) -> None:
        """Keep some rows, unless too many have been."""
        self._bytes += array.nbytes
        if self._bytes <= _MOST_BYTES:
            self._arrays[place] = array

    def take(self, place: Hashable, arrow: pa.DataType | None) -> pa.StructArray | None:
        """Hand over some columns of the rows from a place, if they were parsed as that type."""
        array = self._arrays.pop(place, None)
        if array is None or not isinstance(arrow, pa.StructType):
            return None
        if not (arrow.num_fields and {*array.type.fields} >= {*arrow.fields}):
            return None
        return pa.StructArray.from_arrays(list(map(array.field, arrow.names)), fields=arrow.fields)


_latest: dict[uuid.UUID, KeptBlocks] = {}


def start_keeping(owner: object, call: uuid.UUID) -> KeptBlocks:
    """Return the blocks of a reader's call, which last as long as ``owner``.

    Only the latest call keeps any, so that opening many arrays takes no more memory than one.
    """
    if (kept := _latest.get(call)) is None:
        _latest.clear()
        kept = _latest[call] = KeptBlocks()
        weakref.finalize(owner, _latest.pop, call, None)
    return kept


def kept_blocks(call: uuid.UUID) -> KeptBlocks:
    """Return whatever this process still has of a reader's call."""
    return _latest.get(call) or KeptBlocks()
