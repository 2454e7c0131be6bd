"""One TTree, as rows of its branches."""

from __future__ import annotations

import threading
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from serrate.io.files.paths import File
from serrate.io.files.ranges import ByteRanges, Span
from serrate.io.root.ttree.baskets import Baskets, baskets_between
from serrate.io.root.ttree.branch import Branch
from serrate.io.root.ttree.objects import read_objects
from serrate.io.root.uproot_arrays import wanted_buffers
from serrate.io.stored import (
    StoredFile,
    StoredLeaf,
    Wanted,
    chunk_rows,
    end_paths,
    inner_types,
    leaves_to_read,
)
from serrate.layouts.buffers import BufferKey, Buffers, Path
from serrate.layouts.types import RecordType, Type


class Tree(StoredFile):
    """A TTree. Its columns are the branches that hold data, at any depth."""

    has_other_trees = True

    def __init__(
        self, file: File, ranges: ByteRanges, rows: int, branches: Mapping[str, Branch]
    ) -> None:
        self.file, self.rows, self.refused = file, rows, {}
        self._ranges, self._branches = ranges, branches
        # Threads share a tree, and uproot fills in its models of branches as they are first used.
        self._lock = threading.Lock()

    def row_type(self, columns: Collection[str] | None = None) -> Type:
        names = self._branches if columns is None else filter(self._branches.__contains__, columns)
        contents: dict[str, Type] = {}
        refused: dict[str, str] = {}
        with self._lock:
            for name in names:
                found = self._branches[name].entry_type()
                if isinstance(found, str):
                    refused[name] = found
                else:
                    contents[name] = found
            refused |= self._decoding_faults(contents)
            self.refused.update(refused)
        return RecordType({name: type for name, type in contents.items() if name not in refused})

    def _decoding_faults(self, names: Iterable[str]) -> dict[str, str]:
        """Return those of some branches that cannot be decoded, with the reason for each.

        A wide tree has hundreds of branches of a few kinds. The largest of a kind is tried, and the
        others only if that fails.
        """
        kinds: dict[Hashable, list[str]] = defaultdict(list)
        for name in names:
            if (kind := self._branches[name].object_kind) is not None:
                kinds[kind].append(name)
        faults: dict[str, str | None] = {}
        for alike in kinds.values():
            largest = max(alike, key=lambda name: (self._branches[name].full_bytes, name))
            if self._branches[largest].decoding_fault():
                faults |= {name: self._branches[name].decoding_fault() for name in alike}
        return {name: fault for name, fault in faults.items() if fault}

    def descriptions(self) -> dict[str, str]:
        return {name: branch.title for name, branch in self._branches.items()}

    def counters(self) -> dict[str, str]:
        with self._lock:
            return {name: x.counter.name for name, x in self._branches.items() if x.counter}

    def leaves(self, type: Type) -> Mapping[Path, StoredLeaf]:
        return {path: self._leaf(str(path[0])) for path in end_paths(type)}

    def _leaf(self, name: str) -> StoredLeaf:
        branch = self._branches[name]
        return StoredLeaf(branch.counter.name if branch.counter else name, branch.stored_bytes)

    def sizes(self, type: Type) -> Mapping[Path, int]:
        return {(name,): self._branches[name].stored_bytes for name in type.fields}

    def bytes_to_read(self, type: Type, keys: Collection[BufferKey]) -> int:
        columns = self._columns(type, keys, leaves_to_read(keys, self.leaves(type)))
        return sum({column.branch.name: column.branch.stored_bytes for column in columns}.values())

    def boundaries(self) -> Sequence[int]:
        return self._boundaries

    @cached_property
    def _boundaries(self) -> list[int]:
        branches = [branch for branch in self._branches.values() if _reaches(branch, self.rows)]
        cuts: set[int] = set()
        if branches:
            cuts = set(branches[0].starts).intersection(*(branch.starts for branch in branches))
            if len(cuts) <= 2:
                # With no cut that suits every branch, spare the largest from being read twice.
                cuts = set(max(branches, key=lambda branch: branch.stored_bytes).starts)
        return sorted({0, self.rows, *(cut for cut in cuts if 0 < cut < self.rows)})

    def read(self, wanted: Wanted) -> Iterator[tuple[int, Buffers]]:
        type, keys, leaves, start, stop, bulk_bytes, _ = wanted
        columns = self._columns(type, keys, leaves)
        largest = max((column.branch for column in columns), key=lambda branch: branch.full_bytes)
        size = sum(column.branch.full_bytes for column in columns)
        rows = chunk_rows(self.rows, size, len(columns), bulk_bytes)
        edges = [start]
        while edges[-1] < stop:
            edges.append(min(stop, _chunk_end(largest.starts, edges[-1], rows)))
        steps = (
            ((low, high), [span for c in columns for span in c.spans(low, high, low == start)])
            for low, high in pairwise(edges)
        )
        for low, high in self._ranges.holding(steps):
            buffers: Buffers = {}
            counts: dict[Branch, NDArray[np.int64]] = {}
            for column in columns:
                buffers.update(column.read(low, high, counts))
            yield high - low, buffers

    def _columns(
        self, type: Type, keys: Collection[BufferKey], leaves: Sequence[Path]
    ) -> list[_Column]:
        names = dict.fromkeys(str(path[0]) for path in leaves)
        return [_Column(self._ranges, self._branches[name], name, type, keys) for name in names]


def _reaches(branch: Branch, rows: int) -> bool:
    """Return whether a branch has baskets for so many rows. One that has not is never read."""
    try:
        return branch.starts[-1] >= rows
    except ValueError:
        return False


def _chunk_end(cuts: Sequence[int], start: int, rows: int) -> int:
    """Return where a chunk of about ``rows`` rows should end, at a basket's edge if possible.

    That is the last edge within ``rows`` rows, or else the first within twice as many.
    """
    k = bisect_right(cuts, start + rows)
    if cuts[k - 1] > start:
        return cuts[k - 1]
    return cuts[k] if k < len(cuts) and cuts[k] <= start + 2 * rows else start + rows


class _Column:
    """Reads the wanted buffers of one branch. If only counts are wanted, it reads the counter."""

    def __init__(
        self, ranges: ByteRanges, branch: Branch, name: str, type: Type, keys: Collection[BufferKey]
    ) -> None:
        self._path: Path = (name,)
        self._keys, self._counts = keys, BufferKey(self._path, "counts")
        self._data = BufferKey(next(end_paths(inner_types(type)[name], self._path)), "data")
        if self._data not in keys and branch.counter:
            branch, self._data = branch.counter, self._counts
        self.branch = branch
        stored = branch.decoder.stored if branch.decoder else branch.numbers
        self._baskets = Baskets(ranges, branch, stored) if stored else None

    def spans(self, start: int, stop: int, is_first: bool) -> list[Span]:
        """Return the parts of the file that `read` will need, once it has read any earlier rows."""
        wanted = baskets_between(self.branch, start, stop)
        if self._baskets and not is_first:
            # It keeps a basket that it has begun.
            wanted = [k for k in wanted if self.branch.starts[k] >= start]
        return list(filter(None, map(self.branch.span, wanted)))

    def read(self, start: int, stop: int, shared: dict[Branch, NDArray[np.int64]]) -> Buffers:
        """Return some entries. ``shared`` has the counts that have been found, by counter."""
        if self._baskets is None:
            array = read_objects(self.branch.model, start, stop)
            return wanted_buffers(array, self._path, self._keys)
        counter = self.branch.counter
        counts, data = self._baskets.read(start, stop, shared.get(counter) if counter else None)
        if decoder := self.branch.decoder:
            sizes = (
                np.full(stop - start, decoder.stored.item.itemsize) if counts is None else counts
            )
            buffers = decoder.buffers(sizes, data, self._path)
            return {key: buffer for key, buffer in buffers.items() if key in self._keys}
        if counts is None:
            return {self._data: data}
        if counter:
            shared.setdefault(counter, counts)
        return {self._counts: counts, self._data: data}
