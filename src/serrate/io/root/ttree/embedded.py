"""Baskets that lie inside a tree's own record.

A tree that is saved without being flushed, as in CMS Open Data, keeps its unwritten baskets there.
Such a basket is not compressed, and its table of where each entry starts comes before its values:

    key    table (if entries vary in size)    key again    values
"""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_KEY_START = struct.Struct(">14xh")  # fKeylen
_KEY_END = struct.Struct(">iiB")  # fNevBuf, fLast, and a flag for what follows the key
_TABLE_START = struct.Struct(">i")  # its length
_WITH_TABLE = 11
# With 91 and 92, the table is left for the reader to work out from the branch's counter.
_WITHOUT_TABLE = (12, 91, 92)


class EmbeddedBasket(NamedTuple):
    """A basket's values and, if it has a table, each entry's distance from the key, as stored."""

    entries: int
    data: memoryview
    table: memoryview | None
    key_length: int

    def offsets(self) -> NDArray[np.int64] | None:
        """Return the byte of `data` at which each entry starts, and then its length."""
        if self.table is None:
            return None
        starts = np.frombuffer(self.table, ">i4").astype(np.int64) - self.key_length
        return np.append(starts, len(self.data))


def embedded_basket(stored: memoryview) -> EmbeddedBasket:
    """Return the basket with which some bytes of a tree's record begin."""
    (key_length,) = _KEY_START.unpack_from(stored)
    if not _KEY_START.size + _KEY_END.size <= key_length <= len(stored):
        raise ValueError("an embedded basket's key does not fit it")
    entries, length, flag = _KEY_END.unpack_from(stored, key_length - _KEY_END.size)
    rest, table = stored[key_length:], None
    if entries == 0:
        return EmbeddedBasket(0, rest[:0], None, key_length)
    if flag == _WITH_TABLE:
        if _TABLE_START.unpack_from(rest) != (entries,):
            raise ValueError("an embedded basket's table does not fit its entries")
        end = _TABLE_START.size + 4 * entries
        table, rest = rest[_TABLE_START.size : end], rest[end:]
    elif flag not in _WITHOUT_TABLE:
        raise NotImplementedError(f"an embedded basket has the unknown form {flag}")
    if entries < 0 or not key_length <= length <= len(rest):
        raise ValueError("an embedded basket's key does not fit its values")
    return EmbeddedBasket(entries, rest[key_length:length], table, key_length)
