"""Writing TTrees and RNTuples. Importing this module imports uproot."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import awkward
import uproot

from serrate.backends.cpu.nplike import NUMPY
from serrate.interop.awkward import layout_to_awkward
from serrate.io.root import field_names, shares
from serrate.io.root.branches import Branch, branches_of, is_as_stored
from serrate.io.root.other_trees import Carried, OtherTrees
from serrate.io.writing.copied_columns import CopiedColumns, described
from serrate.io.writing.format_writer import Append, FormatWriter
from serrate.layouts.buffers import blank
from serrate.layouts.layout import Record
from serrate.layouts.types import Type

_EXPECTED_BASKETS = 30

Extend = Callable[[Sequence[Branch]], None]


@dataclass(frozen=True)
class RootFormat(FormatWriter):
    """Writes a tree, with a basket or a cluster for each group of rows, and the trees it carries.

    Attributes:
        kind: ``"ttree"``, ``"rntuple"``, or None to choose for each tree.
        carried: What one part carries. `for_part` reads it.
    """

    tree: str
    kind: str | None
    columns: CopiedColumns
    is_eager: bool
    others: OtherTrees | None
    carried: Carried = field(default=Carried(), repr=False)

    name = "to_root"
    suffixes = (".root",)

    @property
    def needs_whole_files(self) -> bool:
        return self.others is not None

    def require(self, type: Type) -> None:
        is_rntuple = self._is_rntuple(type, self.columns)
        branches_of(blank(NUMPY, type, 0), self.columns, is_rntuple, self.is_eager)

    def for_part(self, number: int) -> RootFormat:
        carried = Carried() if self.others is None else self.others.of_part(number)
        return dataclasses.replace(self, columns=described(self.columns), carried=carried)

    @contextlib.contextmanager
    def open(self, path: str, type: Type) -> Iterator[Append]:
        # Given a name, uproot would take it for a URL, and a colon in it for a tree.
        with open(path, "w+b") as sink, uproot.recreate(sink) as file:
            append = self._start(file, self.tree, type, self.columns)
            for name, groups, columns in self.carried.trees:
                extend = self._start(file, name, groups[0].type, columns)
                for group in groups:
                    if group.length:
                        extend(group)
            if self.carried.shares:
                file[shares.KEY] = shares.to_note(self.carried.shares)
            yield append

    def _start(self, file: Any, name: str, type: Type, columns: CopiedColumns) -> Append:
        is_rntuple = self._is_rntuple(type, columns)
        options = columns, is_rntuple, self.is_eager
        start = _start_rntuple if is_rntuple else _start_ttree
        extend = start(file, name, branches_of(blank(NUMPY, type, 0), *options))
        return lambda layout: extend(branches_of(layout, *options))

    def _is_rntuple(self, type: Type, columns: CopiedColumns) -> bool:
        """By default, write an RNTuple only for stored branches that a flat TTree cannot hold."""
        if self.kind is not None:
            return self.kind == "rntuple"
        rows = blank(NUMPY, type, 0)
        if not isinstance(rows, Record) or not (stored := is_as_stored(columns)):
            return False
        try:
            branches_of(rows.select([x for x in rows.fields if x in stored]), columns, False)
        except (TypeError, ValueError):
            return True
        return False

    def signature(self, file: IO[bytes]) -> Any:
        # A ROOT file records when it was written, so its bytes will not do.
        digest = hashlib.sha256()
        with uproot.open(file, use_threads=False, array_cache=None) as opened:
            for name, kind in sorted(opened.classnames(cycle=False).items()):
                digest.update(ascii((name, kind)).encode())
                if name == shares.KEY or kind not in ("TTree", "ROOT::RNTuple"):
                    continue
                tree = opened[name]
                for rows in tree.iterate(step_size=self.group_rows) if tree.num_entries else ():
                    form, _, buffers = awkward.to_buffers(awkward.to_packed(rows))
                    for part in (form.to_json().encode(), *buffers.values()):
                        digest.update(part)
        return digest.digest()


def _start_ttree(file: Any, name: str, branches: Sequence[Branch]) -> Extend:
    def arrays(branches: Sequence[Branch]) -> dict[str, Any]:
        return {each.name: layout_to_awkward(each.layout) for each in branches}

    types = {key: array.type.content for key, array in arrays(branches).items()}
    titles = {each.name: each.title for each in branches if each.title}
    tree = file.mktree(
        name,
        {"placeholder": "int8"} if titles else types,
        counter_name={each.name: each.counter for each in branches}.get,
        # Each time that it runs out of room for baskets, uproot builds a costly header anew.
        initial_basket_capacity=_EXPECTED_BASKETS,
    )
    if titles:
        _replace_branches(file, tree, types, titles)
    return lambda branches: tree.extend(arrays(branches))


def _replace_branches(file: Any, tree: Any, types: dict[str, Any], titles: dict[str, str]) -> None:
    """Give an empty TTree other branches, with titles, for which uproot has no public way.

    A wide tree's header takes seconds to build, so the tree starts narrow and that is done once.
    """
    own = tree._cascading
    options = own.counter_name, own.field_name, own.basket_capacity, own.resize_factor
    wide = type(own)(own.directory, "", "", types, own.freesegments, *options)
    for branch in wide._branch_data:
        branch["fTitle"] = titles.get(branch["fName"], branch["fTitle"])
    own._branch_data, own._branch_lookup = wide._branch_data, wide._branch_lookup
    own._relocate(file.file, file.file.sink)


def _start_rntuple(file: Any, name: str, branches: Sequence[Branch]) -> Extend:
    names = [each.name for each in branches]
    is_escaped = any(map(field_names.needs_escaping, names))
    names = [*map(field_names.escaped, names)] if is_escaped else names

    def array(branches: Sequence[Branch]) -> Any:
        contents = [layout_to_awkward(each.layout).layout for each in branches]
        titled = [
            content.with_parameter("__doc__", each.title) if each.title else content
            for each, content in zip(branches, contents, strict=True)
        ]
        return awkward.Array(awkward.contents.RecordArray(titled, names))

    ntuple = file.mkrntuple(name, array(branches).layout.form, field_names.ESCAPED * is_escaped)
    return lambda branches: ntuple.extend(array(branches))
