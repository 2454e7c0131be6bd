"""The trees that a skim carries over from its source files, each file's rows in just one part.

Where a part is made from one partition of a file, the first such part takes that file's rows, and
the others get the trees with no rows. After a repartition, the files are dealt out over the parts.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from serrate.array.titles import copied_from
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.tracer import TYPETRACER, as_node
from serrate.io.errors import reading
from serrate.io.files.paths import File
from serrate.io.reading.source import FileSource
from serrate.io.root.format import ROOT
from serrate.io.root.shares import Shares, added, shares_of, source_name
from serrate.io.root.small_tree import find_tree, read_tree
from serrate.io.writing.copied_columns import CopiedColumns, HasColumns, copied_columns
from serrate.io.writing.dataset_folders import PARTITION_PARTS
from serrate.io.writing.row_origins import row_origins
from serrate.io.writing.source_partition import SOURCE_PARTITION, SourcePartition
from serrate.ir.chain import links_of, npartitions_of
from serrate.layouts.buffers import blank, to_buffers
from serrate.layouts.layout import Layout

_NANOAOD = ("Runs", "LuminosityBlocks")


class CarriedTree(NamedTuple):
    """A tree to write: groups of rows of one type, of which there is at least one."""

    name: str
    groups: Sequence[Layout]
    columns: CopiedColumns


class Carried(NamedTuple):
    """What one part holds besides its own rows."""

    trees: Sequence[CarriedTree] = ()
    shares: Shares | None = None


@dataclass(frozen=True)
class OtherTrees:
    """The trees to carry, and where each part gets them.

    Attributes:
        are_required: Whether a file that lacks one is an error.
        partitions: The partition that each part is made from, if the program names them.
        files: Otherwise, the files to deal out over so many ``parts``. With neither, a batch run
            tells each part its partition.
    """

    names: tuple[str, ...]
    are_required: bool
    partitions: Sequence[SourcePartition] = field(default=(), repr=False)
    files: Sequence[File] = field(default=(), repr=False)
    parts: int = 0

    def of_part(self, number: int) -> Carried:
        """Read what a part is to carry."""
        if self.files:
            count = len(self.files)
            first, stop = (-(-k * count // self.parts) for k in (number, number + 1))
            like, taken = self.files[min(first, count - 1)], self.files[first:stop]
            shares = [{source_name(file): Fraction(1)} for file in taken]
            shares.append({f"the parts of {source_name(*self.files)}": Fraction(1, self.parts)})
        else:
            partition = self.partitions[number] if self.partitions else SOURCE_PARTITION.get()
            if partition is None:  # None of the dataset's files could be read.
                return Carried()
            like = partition.file
            with closing(partition.open(like)) as stored, reading(like.name):
                _require_root(stored.has_other_trees, like)
                start, stop = partition.rows.exact_rows(stored)
            is_taken = start == 0 < stop if stored.rows else partition.rows.is_first
            taken = [like] if is_taken else []
            share = Fraction(stop - start, stored.rows) if stored.rows else Fraction(is_taken)
            shares = [{source_name(like): share}] if share else []
        trees = [self._tree(name, like, taken) for name in self.names]
        return Carried([*filter(None, trees)], added([*shares, *map(shares_of, taken)]))

    def _tree(self, name: str, like: File, taken: Sequence[File]) -> CarriedTree | None:
        found = {file: self.find(file, name) for file in taken or [like]}
        if len({str(tree and tree.type) for tree in found.values()}) > 1:
            raise ValueError(
                f"the tree {name!r} is not alike in {like.name} and the files that follow it, so "
                "one part cannot hold their rows\nWrite the skim without repartitioning it."
            )
        if (tree := found[like]) is None:
            return None
        for column, reason in tree.left_out.items():
            warnings.warn(
                f"the branch {column!r} of {name} cannot be read, so it is not carried: {reason}",
                RuntimeWarning,
                stacklevel=1,
            )
        groups = [read_tree(each) for each in found.values() if taken and each is not None]
        return CarriedTree(
            name, groups or [blank(NUMPY, tree.type, 0)], copied_columns(tree.trace())
        )

    def find(self, file: File, name: str) -> FileSource | None:
        """Return a file's tree, or None if it has none and need not."""
        tree = find_tree(file, name)
        if tree is not None and tree.type.fields:
            return tree
        if self.are_required:
            raise ValueError(
                f"{file.name} has no tree {name!r} with branches that can be read\n"
                "Leave it out of other_trees=, or pass True for whichever of "
                f"{' and '.join(_NANOAOD)} there are."
            )
        return None


def other_trees_of(layout: Layout, wanted: object, own: str) -> OtherTrees | None:
    """Return how to carry the trees that ``other_trees=`` names, beside some rows' ``own`` tree."""
    names, are_required = _names(wanted, own), wanted is not True
    if not names:
        return None
    if layout.xp is not TYPETRACER:
        if PARTITION_PARTS.get() is None:
            raise _no_files("an eager array")
        return OtherTrees(names, are_required)
    length = as_node(layout.length)
    if isinstance(length.domain, HasColumns) and not isinstance(length.domain, FileSource):
        return OtherTrees(names, are_required)  # The events of a batch run.
    links = links_of(length.domain)
    sources = {k: x for k, x in row_origins(length).items() if k.format_name == ROOT.name}
    files = _whole_files(sources)
    if not files:
        raise _no_files("these rows")
    _require_one_tree_each(files)
    _require_values_from(files, layout)
    if all(x in sources for x in links) and len(files) == sum(len(x.files) for x in links):
        partitions = [SourcePartition(x.opener, rows) for x in links for rows in x.partitions(())]
        trees = OtherTrees(names, are_required, partitions)
    else:
        trees = OtherTrees(names, are_required, (), files, npartitions_of(length.domain))
    for name in names:
        trees.find(files[0], name)
    return trees


def _whole_files(sources: Mapping[FileSource, Sequence[Fraction]]) -> list[File]:
    """Return the files that are drawn on, given a share of each partition. All must be whole."""
    files: dict[object, File] = {}
    for source, shares in sources.items():
        pairs = list(zip(source.partitions(()), shares, strict=True))
        used = {rows.file.name for rows, share in pairs if share}
        short = {rows.file.name for rows, share in pairs if share < 1}
        if in_part := used & short:
            raise ValueError(
                f"only some partitions of {min(in_part)} are written, but its other trees are for "
                "all of its rows\nWrite all the partitions of a file, or leave out other_trees=."
            )
        files |= {file.identity(): file for file in source.files if file.name not in short}
    return list(files.values())


def _names(wanted: object, own: str) -> tuple[str, ...]:
    if isinstance(wanted, bool):
        return tuple(name for name in _NANOAOD if wanted and name != own.strip("/"))
    names = [wanted] if isinstance(wanted, str) else wanted
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise TypeError(f'other_trees cannot be {wanted!r}\nGive True, or names such as ["Runs"].')
    distinct = tuple(dict.fromkeys(name.strip("/") for name in names))
    if own.strip("/") in distinct:
        raise ValueError(
            f"two trees would be named {own!r}\nLeave it out of other_trees=, or change tree=."
        )
    return distinct


def _require_one_tree_each(files: Sequence[File]) -> None:
    if len({file.name for file in files}) < len(files):
        raise ValueError(
            "the rows come from several trees of one file, whose other trees would be carried "
            "twice\nWrite each tree's rows apart."
        )


def _require_values_from(files: Sequence[File], layout: Layout) -> None:
    """Refuse rows that some files only pick out of others, as ``events[other.index]`` does."""
    origins = {found[0] for x in to_buffers(layout).values() if (found := copied_from(x))}
    names = {file.name for x in origins if isinstance(x, FileSource) for file in x.files}
    if names and names.isdisjoint(file.name for file in files):
        raise ValueError(
            f"the rows are picked by {files[0].name} but hold the values of {min(names)}, so there "
            "is no telling whose other trees to carry\nSelect them with a mask, as sr.isin gives, "
            "or leave out other_trees=."
        )


def _require_root(is_root: bool, file: File) -> None:
    if not is_root:
        raise ValueError(
            f"{file.name} is not a ROOT file, so it has no other trees\nLeave out other_trees=."
        )


def _no_files(what: str) -> ValueError:
    return ValueError(
        f"there is no telling which ROOT files {what} came from, to carry their other trees\n"
        "Write rows that are still lazy, straight from sr.from_root or the events of sr.run, "
        "without computing or persisting them first."
    )
