"""The values of a page, in each encoding."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.io.parquet.pages.framing import Encoding, Page, split, split_prefixed
from serrate.io.parquet.pages.native import look_up, unpack_bytes
from serrate.ir.functions import BOOL, DType


def decode_values(
    page: Page, dtype: DType, count: int, dictionary: NDArray[Any] | None
) -> NDArray[Any]:
    """Return the ``count`` values of a page that are not null. They may be unaligned."""
    data = page.values
    if count == 0:
        return np.empty(0, dtype)
    match Encoding.PLAIN if page.is_dictionary else page.encoding:
        case Encoding.PLAIN if dtype == BOOL:
            packed = np.frombuffer(split(data, -(-count // 8))[0], np.uint8)
            return np.unpackbits(packed, count=count, bitorder="little").view(BOOL)
        case Encoding.PLAIN:
            return np.frombuffer(split(data, count * dtype.itemsize)[0], dtype)
        case Encoding.RLE if dtype == BOOL:
            return unpack_bytes(split_prefixed(data)[0], 1, count).view(BOOL)
        case Encoding.RLE_DICTIONARY | Encoding.PLAIN_DICTIONARY if dictionary is not None:
            width, runs = split(data, 1)
            return look_up(runs, width[0], count, dictionary)
        case Encoding.BYTE_STREAM_SPLIT if dtype != BOOL:
            streams = np.frombuffer(data, np.uint8).reshape(dtype.itemsize, count)
            return np.stack(list(streams), axis=1).view(dtype).ravel()
    raise ValueError(f"a page cannot have the encoding {page.encoding.name}")
