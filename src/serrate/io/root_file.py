"""One TTree or RNTuple, read through uproot. Importing this module imports uproot."""

from __future__ import annotations

import dataclasses
import threading
from bisect import bisect_right
from collections import Counter, OrderedDict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import uproot

from serrate.io.baskets import Baskets, Numbers
from serrate.io.errors import MissingTreeError, reading
from serrate.io.files import ByteRanges, File
from serrate.io.stored import (
    Buffers,
    StoredFile,
    StoredLeaf,
    chunk_rows,
    leaf_paths,
    leaves_to_read,
    steps,
)
from serrate.layouts.awkward import layout_from_awkward
from serrate.layouts.buffers import BufferKey, Path, to_buffers
from serrate.layouts.types import RecordType, Type

_TREE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")

# Parsing a TTree of 1,500 branches takes longer than reading most of what an analysis needs from
# it, so the last few are kept. They hold no data and no open file.
_KEPT_TREES = 4
_trees: OrderedDict[tuple[Any, ...], StoredFile] = OrderedDict()
_trees_lock = threading.Lock()


def open_root(file: File) -> StoredFile:
    """Open a file's tree: the one named, else its only one, else ``Events``."""
    with reading(file.name):
        stamp = file.stamp()
        ranges = ByteRanges(file)
        directory = uproot.open(ranges, use_threads=False, array_cache=None, object_cache=None)
        if ranges.size < directory.file.fEND:
            raise EOFError(f"it is cut short, at {ranges.size} of {directory.file.fEND} bytes")
        classes = directory.classnames(recursive=False)
        if _tree_name(file, classes) is None:
            classes = directory.classnames()
    name = _tree_name(file, classes)
    if name is None:
        trees = _tree_names(classes)
        fault = f"no tree named {file.tree!r}" if file.tree else f"{len(trees) or 'no'} trees"
        remedy = (
            f"Choose one with tree=, from {trees}." if trees else "It needs a TTree or RNTuple."
        )
        raise MissingTreeError(f"{file.name} has {fault}\n{remedy}")
    file = dataclasses.replace(file, tree=name)
    with reading(file.name):
        # ROOT gives each file a new UUID, and a tree that is saved again a new place.
        version = (file, stamp, ranges.size, directory.file.uuid, directory.key(name).fSeekKey)
        with _trees_lock:
            stored = _trees.get(version)
        if stored is None:
            tree = directory[name]
            stored = Tree(file, tree) if isinstance(tree, uproot.TTree) else NTuple(file, tree)
    with _trees_lock:
        _trees[version] = stored
        _trees.move_to_end(version)
        while len(_trees) > _KEPT_TREES:
            _trees.popitem(last=False)
    return stored


def _tree_names(classes: Mapping[str, str]) -> list[str]:
    return sorted({key.rpartition(";")[0] for key in classes if classes[key] in _TREE_CLASSES})


def _tree_name(file: File, classes: Mapping[str, str]) -> str | None:
    trees = _tree_names(classes)
    if file.tree is not None:
        name = file.tree.strip("/")
        return name if name in trees or classes.get(name) in _TREE_CLASSES else None
    if "Events" in trees:
        return "Events"
    has_folders = any(kind.startswith("TDirectory") for kind in classes.values())
    is_complete = not has_folders or any("/" in key for key in classes)
    return trees[0] if len(trees) == 1 and is_complete else None


class Tree(StoredFile):
    """A TTree. Its columns are the branches that hold data, at any depth."""

    def __init__(self, file: File, tree: Any) -> None:
        self.file, self.rows, self.refused = file, int(tree.num_entries), {}
        self._tree = tree
        self._branches: dict[str, Any] = {}
        self._leaves: dict[str, StoredLeaf] = {}
        for path, branch in tree.iteritems():
            if not (branch.branches and isinstance(branch.interpretation, uproot.AsGrouped)):
                self._branches[path if branch.name in self._branches else branch.name] = branch

    def row_type(self, columns: Collection[str] | None = None) -> Type:
        contents = {}
        for name in filter(
            self._branches.__contains__, self._branches if columns is None else columns
        ):
            branch = self._branches[name]
            try:
                numbers = Numbers.of(branch)
                contents[name] = numbers.type if numbers else _interpreted_type(branch)
            except Exception as error:  # uproot has many ways to say that it cannot read a class.
                self.refused[name] = " ".join(str(error).split())[:200]
        return RecordType(contents)

    def descriptions(self) -> dict[str, str]:
        return {name: str(branch.title) for name, branch in self._branches.items()}

    def leaves(self, type: Type) -> Mapping[Path, StoredLeaf]:
        return {path: self._leaf(str(path[0])) for path in leaf_paths(type)}

    def _leaf(self, name: str) -> StoredLeaf:
        if name not in self._leaves:
            branch = self._branches[name]
            counter = _counter(branch)
            source = name if counter is None else counter.name
            self._leaves[name] = StoredLeaf(source, int(branch.compressed_bytes))
        return self._leaves[name]

    def sizes(self, type: Type) -> Mapping[Path, int]:
        return {(name,): int(self._branches[name].compressed_bytes) for name in type.fields}

    def bytes_to_read(self, type: Type, keys: Collection[BufferKey]) -> int:
        tops = {path[0] for path in leaves_to_read(keys, self.leaves(type))}
        columns = [_Column(self._branches[str(top)], top, type, keys) for top in tops]
        return sum({c.branch.name: int(c.branch.compressed_bytes) for c in columns}.values())

    def boundaries(self) -> Sequence[int]:
        return self._boundaries

    @cached_property
    def _boundaries(self) -> list[int]:
        cuts = self._tree.common_entry_offsets()
        if len(cuts) <= 2 and self._branches:
            # With no cut that suits every branch, spare the largest from being read twice.
            largest = max(self._branches.values(), key=lambda branch: branch.compressed_bytes)
            cuts = largest.entry_offsets
        return sorted({0, self.rows, *(int(cut) for cut in cuts if cut < self.rows)})

    def read(
        self, type: Type, keys: Collection[BufferKey], leaves: Sequence[Path], start: int, stop: int
    ) -> Iterator[tuple[int, Buffers]]:
        columns = [
            _Column(self._branches[str(top)], top, type, keys) for top in {p[0]: 0 for p in leaves}
        ]
        largest = max((column.branch for column in columns), key=lambda b: b.uncompressed_bytes)
        size = sum(int(column.branch.uncompressed_bytes) for column in columns)
        most = chunk_rows(self.rows, size, len(columns))
        cuts = largest.entry_offsets
        while start < stop:
            cut = cuts[bisect_right(cuts, start + most) - 1]
            end = min(stop, cut if cut > start else start + most)
            buffers: Buffers = {}
            for column in columns:
                buffers.update(column.read(start, end))
            yield end - start, buffers
            start = end


class _Column:
    """The cheapest way to some buffers of one branch."""

    def __init__(self, branch: Any, name: Any, type: Type, keys: Collection[BufferKey]) -> None:
        self._path: Path = (name,)
        self._keys, self._counts = keys, BufferKey(self._path, "counts")
        self._data = BufferKey(next(leaf_paths(steps(type)[name], self._path)), "data")
        counter = None if self._data in keys else _counter(branch)
        if counter is not None:
            branch, self._data = counter, self._counts
        self.branch, numbers = branch, Numbers.of(branch)
        self._baskets = Baskets(branch, numbers) if numbers else None

    def read(self, start: int, stop: int) -> Buffers:
        if self._baskets is None:
            array = self.branch.array(entry_start=start, entry_stop=stop, array_cache=None)
            return _buffers(array, self._path, self._keys)
        counts, data = self._baskets.read(start, stop)
        return {self._data: data} if counts is None else {self._counts: counts, self._data: data}


def _counter(branch: Any) -> Any | None:
    """Return the branch that holds the lengths of a branch's lists, if there is one."""
    numbers = Numbers.of(branch)
    if not (numbers and numbers.is_jagged and branch.classname == "TBranch"):
        return None
    counter = branch.count_branch
    counts = None if counter is None else Numbers.of(counter)
    return counter if counts and not counts.is_jagged and counts.item.kind in "iu" else None


def _interpreted_type(branch: Any) -> Type:
    return _type(branch.interpretation.awkward_form(branch.file))


class NTuple(StoredFile):
    """An RNTuple. Its columns are its top-level fields."""

    def __init__(self, file: File, ntuple: Any) -> None:
        self.file, self.rows, self.refused = file, int(ntuple.num_entries), {}
        self._ntuple = ntuple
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
                contents.update({name: _type(form.content(name)) for name in names})
            except Exception as error:  # uproot has many ways to say that it cannot read a class.
                if len(names) == 1:
                    self.refused[names[0]] = " ".join(str(error).split())[:200]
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
        sizes = (int(cluster.num_entries) for cluster in self._ntuple.cluster_summaries)
        return sorted({0, *accumulate(sizes)})

    def read(
        self, type: Type, keys: Collection[BufferKey], leaves: Sequence[Path], start: int, stop: int
    ) -> Iterator[tuple[int, Buffers]]:
        fields = _among([self._field(path) for path in leaves])
        # uproot decodes whole clusters, so nothing is gained by smaller chunks.
        for low, high in pairwise(cut for cut in self.boundaries() if start <= cut <= stop):
            array = self._ntuple.arrays(
                filter_field=fields, entry_start=low, entry_stop=high, array_cache=None
            )
            yield high - low, _buffers(array, (), keys)


def _among(names: Collection[str]) -> Any:
    wanted = set(names)
    return lambda field: field.path in wanted


def _item_size(type: Type, path: Path) -> int:
    """Return a guess at a leaf's size: its items' width, and more for each step down to it."""
    for step in path:
        type = steps(type)[step]
    return 16 * len(path) + getattr(getattr(type, "dtype", None), "itemsize", 8)


def _type(form: Any) -> Type:
    import awkward

    return layout_from_awkward(awkward.Array(form.length_zero_array())).type


def _buffers(array: Any, path: Path, keys: Collection[BufferKey]) -> Buffers:
    """Return the wanted buffers of an Awkward array that lies at a path."""
    buffers = {
        BufferKey((*path, *key.path), key.role): buffer
        for key, buffer in to_buffers(layout_from_awkward(array)).items()
    }
    return {
        key: buffer
        for key, buffer in buffers.items()
        if key in keys and not (key.role == "valid" and buffer.all())
    }
