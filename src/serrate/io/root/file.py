"""Finding and opening the tree in a ROOT file. Importing this module imports uproot."""

from __future__ import annotations

import dataclasses
import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import uproot

from serrate.io.errors import MissingTreeError, reading
from serrate.io.files.paths import File
from serrate.io.files.ranges import ByteRanges
from serrate.io.root.rntuple import NTuple
from serrate.io.root.ttree.classes import fresh_classes
from serrate.io.root.ttree.modelled import modelled_branches
from serrate.io.root.ttree.record import plain_tree
from serrate.io.root.ttree.tree import Tree
from serrate.io.stored import StoredFile

_TREE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")

# Parsing a wide tree can take longer than reading one partition of it, so the last few are kept.
# They hold no data and no open file.
_KEPT_TREES = 4
_trees: OrderedDict[tuple[Any, ...], StoredFile] = OrderedDict()
_trees_lock = threading.Lock()


def open_root(file: File) -> StoredFile:
    """Open a file's tree: the one named, else its only one, else ``Events``."""
    with reading(file.name):
        ranges = ByteRanges(file)
        directory = top_directory(ranges)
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
        version = (
            file,
            ranges.version,
            directory.file.uuid,
            directory.key(name).fSeekKey,
        )
        with _trees_lock:
            stored = _trees.get(version)
        if stored is None:
            stored = _parse(file, ranges, directory)
            stored.uuid = str(directory.file.uuid)
    if ranges.holds_whole_file:
        return stored
    with _trees_lock:
        _trees[version] = stored
        _trees.move_to_end(version)
        while len(_trees) > _KEPT_TREES:
            _trees.popitem(last=False)
    return stored


def top_directory(ranges: ByteRanges) -> Any:
    """Return a file's directory. That lies near its end, so first see that it is all there."""
    if ranges.size < uproot.open.defaults["begin_chunk_size"]:
        raise EOFError(f"it is cut short, at {ranges.size} bytes")
    root = uproot.ReadOnlyFile(ranges, use_threads=False, array_cache=None, object_cache=None)
    if ranges.size < root.fEND:
        raise EOFError(f"it is cut short, at {ranges.size} of {root.fEND} bytes")
    return root.root_directory


def _parse(file: File, ranges: ByteRanges, directory: Any) -> StoredFile:
    key = directory.key(file.tree)
    if key.fClassName == "TTree":
        record, _ = key.get_uncompressed_chunk_cursor()
        if plain := plain_tree(bytes(record.raw_data), key.fKeylen):
            return Tree(file, ranges, *plain)
    if key.fClassName != "ROOT::RNTuple":
        directory.file.custom_classes = fresh_classes()
    tree = directory[file.tree]
    if isinstance(tree, uproot.TTree):
        return Tree(file, ranges, int(tree.num_entries), modelled_branches(tree))
    return NTuple(file, ranges, tree)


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
