"""One RNTuple, read through uproot."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import awkward as ak
import xxhash

from serrate.io.files.paths import File
from serrate.io.files.ranges import ByteRanges, Span
from serrate.io.root.field_names import ESCAPED, unescaped
from serrate.io.root.ntuple_columns import Cluster, columns_of, pruned
from serrate.io.root.uproot_arrays import reason_of, type_of_form, wanted_buffers
from serrate.io.stored import StoredFile, StoredLeaf, Wanted, end_paths, inner_types
from serrate.layouts.buffers import BufferKey, Buffers, Path
from serrate.layouts.types import RecordType, Type

_CHECKSUM = 8


class NTuple(StoredFile):
    """An RNTuple. Its columns are its top-level fields."""

    has_other_trees = True

    def __init__(self, file: File, ranges: ByteRanges, ntuple: Any) -> None:
        self.file, self.rows, self.refused = file, int(ntuple.num_entries), {}
        self._ranges, self._ntuple = ranges, ntuple
        name_of = unescaped if ntuple.description == ESCAPED else str
        self._columns = {name_of(name): name for name in ntuple.keys(recursive=False)}
        """The stored name of each column."""
        self._forms: dict[str, Any] = {}
        # Threads share an RNTuple, and uproot fills in its tables of fields as they are first used.
        self._lock = threading.Lock()

    def row_type(self, columns: Collection[str] | None = None) -> Type:
        names = [name for name in self._columns if columns is None or name in columns]
        forms = self._forms_of(names)
        return RecordType({name: type_of_form(form) for name, form in forms.items()})

    def _forms_of(self, names: Sequence[str]) -> dict[str, Any]:
        """Return uproot's forms of some columns. Those that have none are noted as refused."""
        with self._lock:
            new = [name for name in names if name not in self._forms and name not in self.refused]
            # uproot goes through every field for each request, so ask for all and halve on failure.
            pending = [new] if new else []
            while pending:
                some = pending.pop()
                stored = [self._columns[name] for name in some]
                try:
                    form, _ = self._ntuple.to_akform(filter_field=_among(stored))
                    for k, name in enumerate(some):
                        # Fields named _0, _1 and so on are taken for a tuple.
                        content = form.content(k if form.is_tuple else stored[k])
                        type_of_form(content)
                        self._forms[name] = content
                except Exception as error:  # uproot has many ways to say that it cannot read one.
                    if len(some) == 1:
                        self.refused[some[0]] = reason_of(error)
                    else:
                        pending += [some[len(some) // 2 :], some[: len(some) // 2]]
            return {name: self._forms[name] for name in names if name in self._forms}

    def descriptions(self) -> dict[str, str]:
        fields = enumerate(self._ntuple.field_records)
        titles = {x.field_name: x.field_desc for k, x in fields if x.parent_field_id == k}
        return {
            name: titles[stored] for name, stored in self._columns.items() if titles.get(stored)
        }

    def leaves(self, type: Type) -> Mapping[Path, StoredLeaf]:
        return {
            path: StoredLeaf(BufferKey(path, "data").column, _item_size(type, path))
            for path in end_paths(type)
        }

    def sizes(self, type: Type) -> Mapping[Path, int]:
        pages: Counter[int] = Counter()
        for cluster in self._ntuple.page_link_list:
            for column, link in enumerate(cluster):
                pages[column] += sum(page.locator.num_bytes for page in link.pages)
        # A projected field has no pages of its own, but stands for those of another.
        owners = [(column.field_id, k) for k, column in enumerate(self._ntuple.column_records)]
        owners += [(each.field_id, each.physical_id) for each in self._ntuple.alias_column_records]
        fields = self._ntuple.field_records
        wanted = {self._columns[name]: name for name in type.fields}
        sizes: Counter[Path] = Counter()
        for field, column in owners:
            while fields[field].parent_field_id != field:
                field = fields[field].parent_field_id
            if fields[field].field_name in wanted:
                sizes[wanted[fields[field].field_name],] += pages[column]
        return sizes

    def boundaries(self) -> Sequence[int]:
        return sorted(set(self._starts()))

    def _starts(self) -> list[int]:
        """Return the first row of each cluster, and then the number of rows."""
        clusters = self._ntuple.cluster_summaries
        starts = [0, *accumulate(int(cluster.num_entries) for cluster in clusters)]
        if starts[:-1] != [cluster.num_first_entry for cluster in clusters]:
            raise ValueError("its clusters do not follow one another")
        return starts

    def read(self, wanted: Wanted) -> Iterator[tuple[int, Buffers]]:
        _, keys, _, start, stop, *_ = wanted
        # Lists have columns of their own, so a leaf is read only if its values are wanted.
        paths = {key.path[:depth] for key in keys for depth in range(len(key.path) + 1)}
        forms = self._forms_of([name for name in self._columns if (name,) in paths])
        form = pruned(ak.forms.RecordForm(list(forms.values()), list(forms)), (), paths)
        columns = self._with_alternatives(columns_of(form))
        # uproot decodes whole clusters, so nothing is gained by smaller chunks.
        clusters = (
            (cluster, high - low, self._pages(cluster, columns))
            for cluster, (low, high) in enumerate(pairwise(self._starts()))
            if start <= low < high <= stop
        )
        steps = ((each, [span for span, _ in each[2]]) for each in clusters)
        for cluster, rows, pages in self._ranges.holding(steps):
            # uproot ignores the checksums.
            for span, has_checksum in pages:
                if has_checksum and not _is_sound(self._ranges.view(*span)):
                    raise ValueError(f"the page at byte {span[0]} does not match its checksum")
            array = Cluster(self._ntuple, cluster).content(form, rows)
            yield rows, wanted_buffers(array, (), keys)

    def _with_alternatives(self, columns: Collection[int]) -> list[int]:
        """Return all columns of some columns' fields, since each cluster may use other ones."""
        records = self._ntuple.column_records
        fields = {records[column].field_id for column in columns}
        return [column for column, record in enumerate(records) if record.field_id in fields]

    def _pages(self, cluster: int, columns: Collection[int]) -> list[tuple[Span, bool]]:
        """Return where each page of some columns lies, and whether it ends in a checksum."""
        links = self._ntuple.page_link_list[cluster]
        pages = [
            (page.locator.offset, page.locator.num_bytes, page.has_checksum)
            for column in columns
            if column < len(links)
            for page in links[column].pages
        ]
        return [((at, at + size + _CHECKSUM * has_one), has_one) for at, size, has_one in pages]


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
