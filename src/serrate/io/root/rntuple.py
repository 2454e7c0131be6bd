"""One RNTuple, read through uproot."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any

import xxhash

from serrate.io.files.paths import File
from serrate.io.files.ranges import ByteRanges
from serrate.io.root.uproot_arrays import reason_of, type_of_form, wanted_buffers
from serrate.io.stored import StoredFile, StoredLeaf, Wanted, inner_types, leaf_paths
from serrate.layouts.buffers import BufferKey, Buffers, Path
from serrate.layouts.types import RecordType, Type

_CHECKSUM = 8
_COLUMN_KEY = re.compile(r'"form_key": "column-(\d+)')


class NTuple(StoredFile):
    """An RNTuple. Its columns are its top-level fields."""

    def __init__(self, file: File, ranges: ByteRanges, ntuple: Any) -> None:
        self.file, self.rows, self.refused = file, int(ntuple.num_entries), {}
        self._ranges, self._ntuple = ranges, ntuple
        self._columns = dict.fromkeys(ntuple.keys(recursive=False))
        self._fields = set(ntuple.keys())

    def row_type(self, columns: Collection[str] | None = None) -> Type:
        contents: dict[str, Type] = {}
        names = [name for name in self._columns if columns is None or name in columns]
        # uproot goes through every field for each request, so ask for all and halve on failure.
        pending = [names] if names else []
        while pending:
            names = pending.pop()
            try:
                form, _ = self._ntuple.to_akform(filter_field=_among(names))
                contents.update({name: type_of_form(form.content(name)) for name in names})
            except Exception as error:  # uproot has many ways to say that it cannot read a class.
                if len(names) == 1:
                    self.refused[names[0]] = reason_of(error)
                else:
                    pending += [names[len(names) // 2 :], names[: len(names) // 2]]
        return RecordType(contents)

    def leaves(self, type: Type) -> Mapping[Path, StoredLeaf]:
        return {
            path: StoredLeaf(self._field(path), _item_size(type, path)) for path in leaf_paths(type)
        }

    def sizes(self, type: Type) -> Mapping[Path, int]:
        pages: Counter[int] = Counter()
        for cluster in self._ntuple.page_link_list:
            for column, link in enumerate(cluster):
                pages[column] += sum(page.locator.num_bytes for page in link.pages)
        # A projected field has no pages of its own, but stands for those of another.
        owners = [(column.field_id, k) for k, column in enumerate(self._ntuple.column_records)]
        owners += [(each.field_id, each.physical_id) for each in self._ntuple.alias_column_records]
        fields, wanted = self._ntuple.field_records, set(type.fields)
        sizes: Counter[Path] = Counter()
        for field, column in owners:
            while fields[field].parent_field_id != field:
                field = fields[field].parent_field_id
            if fields[field].field_name in wanted:
                sizes[fields[field].field_name,] += pages[column]
        return sizes

    def _field(self, path: Path) -> str:
        """Return the innermost field on a path that uproot can read on its own."""
        names = (BufferKey(path[:depth], "data").column for depth in range(len(path), 0, -1))
        return next(name for name in names if name in self._fields)

    def boundaries(self) -> Sequence[int]:
        return sorted(set(self._starts()))

    def _starts(self) -> list[int]:
        """Return the first row of each cluster, and then the number of rows."""
        sizes = (int(cluster.num_entries) for cluster in self._ntuple.cluster_summaries)
        return [0, *accumulate(sizes)]

    def read(self, wanted: Wanted) -> Iterator[tuple[int, Buffers]]:
        _, keys, leaves, start, stop, _ = wanted
        fields = _among([self._field(path) for path in leaves])
        form, _ = self._ntuple.to_akform(filter_field=fields)
        columns = set(map(int, _COLUMN_KEY.findall(form.to_json())))
        # uproot decodes whole clusters, so nothing is gained by smaller chunks.
        for cluster, (low, high) in enumerate(pairwise(self._starts())):
            if not start <= low < high <= stop:
                continue
            with self._holding_sound_pages(cluster, columns):
                array = self._ntuple.arrays(
                    filter_field=fields, entry_start=low, entry_stop=high, array_cache=None
                )
            yield high - low, wanted_buffers(array, (), keys)

    @contextmanager
    def _holding_sound_pages(self, cluster: int, columns: Collection[int]) -> Iterator[None]:
        """Fetch some columns' pages together, and verify the checksums that uproot ignores."""
        links = self._ntuple.page_link_list[cluster]
        pages = [
            (page.locator.offset, page.locator.offset + page.locator.num_bytes, page.has_checksum)
            for column in columns
            if column < len(links)
            for page in links[column].pages
        ]
        spans = [(start, stop + _CHECKSUM * has_checksum) for start, stop, has_checksum in pages]
        with self._ranges.holding(spans):
            for start, stop, has_checksum in pages:
                if has_checksum and not _is_sound(self._ranges.view(start, stop + _CHECKSUM)):
                    raise ValueError(f"the page at byte {start} does not match its checksum")
            yield


def _is_sound(page: memoryview) -> bool:
    return xxhash.xxh3_64_intdigest(page[:-_CHECKSUM]) == int.from_bytes(
        page[-_CHECKSUM:], "little"
    )


def _among(names: Collection[str]) -> Any:
    wanted = set(names)
    return lambda field: field.path in wanted


def _item_size(type: Type, path: Path) -> int:
    """Return a guess at a leaf's size: its items' width, plus an amount for each level above it."""
    for component in path:
        type = inner_types(type)[component]
    return 16 * len(path) + getattr(getattr(type, "dtype", None), "itemsize", 8)
