"""One leaf column, as streams of some of the buffers on the way to it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.host_memory import pooled
from serrate.io.parquet.pages.framing import Page
from serrate.io.parquet.pages.levels import Levels, Lineage, Tallies
from serrate.io.parquet.pages.values import decode_values
from serrate.ir.functions import BOOL, INDEX
from serrate.layouts.buffers import BufferKey


class Stream:
    """What has been decoded of one buffer, and not yet taken."""

    def __init__(self, key: BufferKey, lineage: Lineage) -> None:
        self.key, self.place = key, lineage.places[key]
        self.dtype = {"data": lineage.dtype, "counts": INDEX, "valid": BOOL}[key.role]
        self.parts: deque[NDArray[Any]] = deque()
        self._open: NDArray[np.int64] | None = None

    def add_counts(self, counts: NDArray[np.int64]) -> None:
        """Add a page's `Levels.counts`. Its last list may go on in the next page."""
        if self._open is not None:
            counts[0] += self._open[0]
        elif counts[0]:
            raise ValueError("a column starts in the middle of a list")
        else:
            counts = counts[1:]
        if len(counts):
            self.parts.append(counts[:-1])
            self._open = counts[-1:]

    def close_list(self) -> None:
        """End the last list, at the end of a row group."""
        if self._open is not None:
            self.parts.append(self._open)
            self._open = None


class Column:
    """Decodes the pages of consecutive column chunks, no sooner than a stream needs them."""

    def __init__(
        self,
        lineage: Lineage,
        keys: Iterable[BufferKey],
        chunks: Iterable[Iterable[Page]],
        tallies: Tallies,
    ) -> None:
        self.streams = [Stream(key, lineage) for key in keys]
        self._filling = _fill(self.streams, lineage, chunks, tallies)

    def take(self, stream: Stream, count: int) -> NDArray[Any]:
        """Return the next items of one of the streams."""
        out, filled = pooled(count, stream.dtype), 0
        while filled < count:
            if stream.parts:
                part = stream.parts.popleft()
                if len(part) > count - filled:
                    stream.parts.appendleft(part[count - filled :])
                    part = part[: count - filled]
                out[filled : filled + len(part)] = part
                filled += len(part)
            elif not next(self._filling, False):
                raise ValueError(f"column {stream.key.column!r} has too few values")
        return out

    def finish(self) -> None:
        """Check that no values are left over, and so that sibling columns had the same length."""
        while not (left := [each for each in self.streams if any(map(len, each.parts))]):
            if not next(self._filling, False):
                return
        raise ValueError(f"column {left[0].key.column!r} has too many values")


def _fill(
    streams: Sequence[Stream], lineage: Lineage, chunks: Iterable[Iterable[Page]], tallies: Tallies
) -> Iterator[bool]:
    """Add to some streams, and pause after each page."""
    for chunk in chunks:
        dictionary = None
        for page in chunk:
            if page.is_dictionary:
                dictionary = decode_values(page, lineage.stored, page.entries, None)
                continue
            levels = Levels(page, lineage)
            for stream in streams:
                if stream.key.role == "counts":
                    stream.add_counts(levels.counts(stream.place))
                elif stream.key.role == "valid":
                    stream.parts.append(levels.valid(stream.place))
                else:
                    count = levels.count_values(tallies)
                    values = decode_values(page, lineage.stored, count, dictionary)
                    stream.parts.append(levels.spread(values))
            yield True
        for stream in streams:
            stream.close_list()
        yield True
