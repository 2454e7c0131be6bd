"""A column of strings, as codes into the dictionaries of its pages.

A page that stores its strings in full counts as its own dictionary, with an entry for each.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from serrate.backends.cpu.nplike import NUMPY
from serrate.io.parquet.pages.framing import Encoding, Page
from serrate.io.parquet.pages.native import split_strings
from serrate.io.stored import CODED_ROLES
from serrate.ir.functions import INDEX
from serrate.layouts.buffers import BufferKey, Buffers, Items, Path


class Entries(NamedTuple):
    """The strings of one page. They ``are_shared`` if it is a dictionary page."""

    counts: NDArray[np.int64]
    data: NDArray[np.uint8]
    are_shared: bool

    @classmethod
    def of(cls, page: Page, count: int) -> Entries:
        """Decode a page that holds so many strings in full."""
        if not page.is_dictionary and page.encoding != Encoding.PLAIN:
            raise ValueError(f"a page of strings cannot have the encoding {page.encoding.name}")
        return cls(*split_strings(page.values, count), page.is_dictionary)


def string_buffers(
    path: Path, codes: NDArray[np.int64], runs: Sequence[tuple[Entries, int]], keeps_codes: bool
) -> Buffers:
    """Return the buffers of some strings. ``runs`` says how many in a row use which entries.

    The codes of missing strings are negative.
    """
    edges = np.cumsum([0, *(count for _, count in runs)])
    parts = [
        (entries, codes[a:b]) for (entries, _), a, b in zip(runs, edges, edges[1:], strict=False)
    ]
    if keeps_codes and all(entries.are_shared for entries, _ in runs):
        before = 0
        for entries, own in parts:
            if before:
                np.add(own, before, out=own, where=own >= 0)
            before += len(entries.counts)
        buffers = codes, *_joined([entries[:2] for entries, _ in runs])
        return {BufferKey(path, role): x for role, x in zip(CODED_ROLES, buffers, strict=True)}
    counts, data = _joined([_spelled_out(*part) for part in parts])
    return {BufferKey(path, "counts"): counts, BufferKey((*path, Items()), "data"): data}


def _spelled_out(entries: Entries, codes: NDArray[np.int64]) -> tuple[NDArray[Any], NDArray[Any]]:
    counts, offsets = NUMPY.take(entries.counts, codes), NUMPY.cumulative_sum(entries.counts)
    present = codes if codes.min(initial=0) >= 0 else codes[codes >= 0]
    if not len(present):
        return counts, entries.data[:0]
    if not entries.are_shared:
        return counts, entries.data[offsets[present[0]] : offsets[present[-1] + 1]]
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(entries.data)]
    strings = pa.Array.from_buffers(pa.large_binary(), len(entries.counts), buffers).take(present)
    return counts, np.frombuffer(strings.buffers()[2], np.uint8, counts.sum())


def _joined(parts: Sequence[tuple[NDArray[Any], NDArray[Any]]]) -> Sequence[NDArray[Any]]:
    if len(parts) == 1:
        return parts[0]
    empty = np.empty(0, INDEX), np.empty(0, np.uint8)
    return [np.concatenate(buffers) for buffers in zip(empty, *parts, strict=True)]
