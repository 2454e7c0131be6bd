"""One leaf column, as streams of some of the buffers on the way to it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.host_memory import pooled
from serrate.backends.nplike import MISSING
from serrate.io.parquet.pages.framing import Encoding, Page
from serrate.io.parquet.pages.levels import Levels, Lineage, Tallies
from serrate.io.parquet.pages.strings import Entries
from serrate.io.parquet.pages.values import decode_values
from serrate.ir.functions import BOOL, INDEX
from serrate.layouts.buffers import BufferKey

_CODED = (Encoding.RLE_DICTIONARY, Encoding.PLAIN_DICTIONARY)


class Stream:
    """What has been decoded of one buffer, and not yet taken.

    Attributes:
        runs: For codes, the entries that they stand for, and how many in a row use each.
    """

    def __init__(self, key: BufferKey, lineage: Lineage) -> None:
        self.key, self.place = key, lineage.places[key]
        self.dtype = {"data": lineage.dtype, "valid": BOOL}.get(key.role, INDEX)
        self.parts: deque[NDArray[Any]] = deque()
        self.runs: deque[tuple[Entries, int]] = deque()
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

    def add_codes(self, codes: NDArray[np.int64], entries: Entries) -> None:
        """Add a page's codes."""
        earlier = self.runs.pop()[1] if self.runs and self.runs[-1][0] is entries else 0
        self.runs.append((entries, earlier + len(codes)))
        self.parts.append(codes)

    def take_runs(self, count: int) -> list[tuple[Entries, int]]:
        """Return the `runs` of so many codes, which have just been taken."""
        taken = []
        while count:
            entries, own = self.runs.popleft()
            if own > count:
                self.runs.appendleft((entries, own - count))
            taken.append((entries, min(own, count)))
            count -= taken[-1][1]
        return taken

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
    has_strings = any(key.role == "codes" for key in lineage.places)
    for chunk in chunks:
        dictionary = entries = None
        for page in chunk:
            if page.is_dictionary and has_strings:
                entries = Entries.of(page, page.entries)
                dictionary = np.arange(page.entries)
                continue
            if page.is_dictionary:
                dictionary = decode_values(page, lineage.stored, page.entries, None)
                continue
            levels = Levels(page, lineage)
            for stream in streams:
                if stream.key.role == "counts":
                    stream.add_counts(levels.counts(stream.place))
                elif stream.key.role == "valid":
                    stream.parts.append(levels.valid(stream.place))
                elif stream.key.role == "data":
                    count = levels.count_values(tallies)
                    values = decode_values(page, lineage.stored, count, dictionary)
                    stream.parts.append(levels.spread(values, 0))
                else:
                    codes, own = _codes(page, levels.count_values(tallies), entries, dictionary)
                    stream.add_codes(levels.spread(codes, MISSING), own)
            yield True
        for stream in streams:
            stream.close_list()
        yield True


def _codes(
    page: Page, count: int, dictionary: Entries | None, numbers: NDArray[Any] | None
) -> tuple[NDArray[np.int64], Entries]:
    """Return the codes of a page's strings, and their entries. ``numbers`` is 0, 1, 2 and so on."""
    if dictionary is not None and page.encoding in _CODED:
        return decode_values(page, INDEX, count, numbers), dictionary
    entries = Entries.of(page._replace(encoding=page.encoding if count else Encoding.PLAIN), count)
    return np.arange(count), entries
