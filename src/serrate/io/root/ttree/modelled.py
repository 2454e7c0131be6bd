"""Branches of any kind, from uproot's models of them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import uproot

from serrate.io.files.ranges import Span
from serrate.io.root.ttree.branch import Branch, Decoder, Numbers
from serrate.io.root.ttree.classes import share_classes
from serrate.io.root.ttree.embedded import EmbeddedBasket, embedded_basket
from serrate.io.root.ttree.entries import CStrings, LeafList, ObjectBits
from serrate.io.root.ttree.objects import decoding_fault, needs_trial
from serrate.io.root.ttree.record import baskets_at
from serrate.io.root.ttree.vectors import (
    LINK_MEMBERS,
    VECTOR_HEADER,
    LinkVectors,
    NestedLinkVectors,
    NumberVectors,
)
from serrate.io.root.uproot_arrays import reason_of, type_of_form
from serrate.layouts.types import Type

_RANGE_AFTER_DIMENSION = re.compile(r"[^[]*\[[^],]*\].*\[[^],]*,[^]]*\]")


class Record(NamedTuple):
    """The bytes of a tree's record, and the place that uproot's cursors give to the first."""

    data: bytes
    start: int


class ModelledBranch(Branch):
    """A branch as uproot has read it. ``siblings`` are its tree's, by their models' ``id``.

    ``by_class`` is shared with them too. It has the decoders that are known for top branches.
    """

    def __init__(
        self,
        model: Any,
        siblings: Mapping[int, Branch],
        record: Record,
        by_class: dict[str, Decoder],
    ) -> None:
        self.model, self.name, self.title = model, model.name, str(model.title)
        self._siblings, self._record, self._by_class = siblings, record, by_class
        # ROOT counts a basket's bytes only when it writes it.
        unwritten = sum(len(basket.data) for basket in self._embedded)
        self.stored_bytes = int(model.compressed_bytes) + unwritten
        self.full_bytes = int(model.uncompressed_bytes) + unwritten

    @cached_property
    def numbers(self) -> Numbers | None:
        if self.decoder:
            return None
        content = self.model.interpretation
        is_jagged = type(content) is uproot.AsJagged and content.header_bytes == 0
        if is_jagged:
            content = content.content
        if type(content) is not uproot.AsDtype or content.from_dtype.base.kind not in "biuf":
            return None
        is_converted = content.from_dtype.newbyteorder("=") != content.to_dtype
        return None if is_converted else Numbers(content.from_dtype, is_jagged)

    @cached_property
    def counter(self) -> Branch | None:
        if not (self.numbers and self.numbers.is_jagged and self.model.classname == "TBranch"):
            return None
        counter = self._siblings.get(id(self.model.count_branch))
        return counter if counter and counter.numbers and counter.numbers.can_count else None

    @cached_property
    def decoder(self) -> Decoder | None:
        model = self.model
        # Without a table of where they start, entries can only be read one after another.
        has_table = model.member("fEntryOffsetLen") > 0
        # uproot is slow to interpret a class, and PHYSLITE has a thousand vectors of a few classes.
        cls = _whole_class(model) if has_table else ""
        if cls in self._by_class:
            return self._by_class[cls]
        content = model.interpretation
        if isinstance(content, uproot.AsStrings):
            leaves = [leaf.classname for leaf in model.member("fLeaves")]
            return CStrings() if has_table and leaves == ["TLeafC"] else None
        if type(content) is uproot.AsDtype and content.from_dtype.names:
            entry = content.from_dtype
            is_plain = all(entry[name].base.kind in "biuf" for name in entry.names)
            is_converted = entry.newbyteorder("=") != content.to_dtype
            return LeafList(entry) if is_plain and not is_converted else None
        is_bits = model.member("fStreamerType", none_if_missing=True) == uproot.const.kBits
        if is_bits and has_table:
            return ObjectBits(is_jagged=isinstance(content, uproot.AsJagged))
        decoder = _vector_decoder(model) if has_table else None
        if cls and decoder:
            self._by_class[cls] = decoder
        return decoder

    @cached_property
    def object_kind(self) -> Hashable | None:
        if self.decoder or not needs_trial(interpretation := self.model.interpretation):
            return None
        return repr(interpretation)

    def decoding_fault(self) -> str | None:
        return self._decoding_fault

    @cached_property
    def _decoding_fault(self) -> str | None:
        filled = (k for k, (start, stop) in enumerate(pairwise(self.starts)) if start < stop)
        k = next(filled, None)
        return None if k is None else decoding_fault(self.model, k)

    @cached_property
    def _embedded(self) -> list[EmbeddedBasket]:
        """The baskets in the tree's record.

        uproot guesses from the sizes whether such a basket has a table, and can guess wrong.
        """
        model, (record, origin) = self.model, self._record
        if model.member("fBasketEntry")[self._written] == model.num_entries:
            return []
        if model.has_member("fBaskets"):
            starts = [basket.cursor.index - origin for basket in model.embedded_baskets]
            return [embedded_basket(memoryview(record)[start:]) for start in starts]
        # In a current version of TBranch, uproot skips the baskets and notes where they are.
        owner = model if hasattr(model, "_cursor_baskets") else model.bases[0]
        found = baskets_at(record, owner._cursor_baskets.index - origin)
        return [basket for k, basket in found.items() if k >= self._written]

    @cached_property
    def _written(self) -> int:
        """The number of baskets that have a place in the file. They come before the others."""
        seeks = self.model.member("fBasketSeek")[: self.model.member("fWriteBasket")].tolist()
        return int([*seeks, 0].index(0))

    @cached_property
    def starts(self) -> list[int]:
        starts: list[int] = self.model.member("fBasketEntry")[: self._written + 1].tolist()
        for basket in self._embedded:
            starts.append(starts[-1] + basket.entries)
        if starts[0] != 0 or starts != sorted(starts):
            raise ValueError(f"the baskets of {self.name!r} are out of order")
        if starts[-1] != self.model.num_entries:
            raise ValueError(
                f"{self.name!r} claims {self.model.num_entries} entries, "
                f"but its baskets have {starts[-1]}"
            )
        return starts

    def span(self, k: int) -> Span | None:
        return self._spans[k] if k < self._written else None

    @cached_property
    def _spans(self) -> list[Span]:
        seeks, sizes = (self.model.member(x).tolist() for x in ("fBasketSeek", "fBasketBytes"))
        return [(seek, seek + size) for seek, size in zip(seeks, sizes, strict=True)]

    def embedded(self, k: int) -> EmbeddedBasket:
        return self._embedded[k - self._written]

    def entry_type(self) -> Type | str:
        return self._entry_type

    @cached_property
    def _entry_type(self) -> Type | str:
        model = self.model
        if (entries := self.starts[-1]) < (rows := model.tree.num_entries):
            return f"it has {entries} entries, but its tree has {rows}"
        try:
            if self.numbers:
                return self.numbers.type
            if self.decoder:
                return self.decoder.type
            if self._embedded and not _finds_baskets(model):
                return f"uproot cannot find the baskets of {self.name!r}"
            if _is_misread(model):
                return "uproot gives wrong values for such an array of Float16_t or Double32_t"
            return type_of_form(model.interpretation.awkward_form(model.file))
        except Exception as error:  # uproot has many ways to say that it cannot read a class.
            return reason_of(error)


def _whole_class(model: Any) -> str:
    """Return the name of the class, if a branch is at the top and holds whole objects."""
    is_whole = model.classname == "TBranchElement" and model.top_level and not model.branches
    return str(model.member("fClassName")) if is_whole and model.member("fID") == -1 else ""


def _vector_decoder(model: Any) -> Decoder | None:
    """Return what decodes a branch, if each entry is one vector of numbers or of element links."""
    content = model.interpretation
    decoder: Callable[[Type], Decoder]
    if isinstance(content, uproot.AsJagged) and content.header_bytes == VECTOR_HEADER:
        item = content.content
        if type(item) is uproot.AsDtype and model.typename.startswith("std::vector<"):
            is_converted = item.from_dtype.newbyteorder("=") != item.to_dtype
            is_plain = item.from_dtype.kind in "biuf" and not is_converted
            return NumberVectors(item.from_dtype) if is_plain else None
        decoder, start = LinkVectors, "std::vector<ElementLink<"
    elif isinstance(content, uproot.AsObjects) and getattr(content.model, "header", False):
        decoder, start = NestedLinkVectors, "std::vector<std::vector<ElementLink<"
    else:
        return None
    if not model.typename.startswith(start):
        return None
    try:
        found = type_of_form(content.awkward_form(model.file))
    except Exception:  # `entry_type` will say why.
        return None
    return decoder(found) if found.fields == LINK_MEMBERS else None


def _finds_baskets(model: Any) -> bool:
    """Return whether uproot finds a branch's embedded baskets, as it must to decode them."""
    try:
        return bool(model.embedded_baskets)
    except (AttributeError, uproot.DeserializationError):
        return False


def _is_misread(model: Any) -> bool:
    """Return whether a branch has packed floats that uproot would unpack in the wrong way."""
    is_jagged = isinstance(model.interpretation, uproot.AsJagged)
    content = model.interpretation.content if is_jagged else model.interpretation
    is_packed = isinstance(content, uproot.AsFloat16 | uproot.AsDouble32)
    is_widened = (
        type(content) is uproot.AsDtype and content.from_dtype.itemsize < content.to_dtype.itemsize
    )
    if not (is_packed or is_widened):
        return False
    # Lists are cut as if each item were one number.
    if is_packed and is_jagged and content.to_dims:
        return True
    # The range is looked for in the first brackets, but in x[n]/d[0,1,12] those hold a length.
    titles = [leaf.member("fTitle") for leaf in model.member("fLeaves")]
    if model.classname != "TBranch" and model.streamer is not None:
        titles = [model.streamer.title]
    return any(map(_RANGE_AFTER_DIMENSION.match, titles))


def modelled_branches(tree: Any) -> dict[str, Branch]:
    """Return the branches that hold data, at any depth: by name, or by path if they share a name.

    So no name depends on the order of the branches. Of two with one path, ROOT and uproot give the
    first.
    """
    every = list(tree.iteritems())
    if any(model.classname != "TBranch" for _, model in every):
        # This reads the descriptions of classes. If that fails, the fault is the file's.
        share_classes(tree.file)
    models = [
        (path, model)
        for path, model in every
        if not (model.branches and isinstance(model.interpretation, uproot.AsGrouped))
    ]
    if models and all(model.num_entries != tree.num_entries for _, model in models):
        raise ValueError(f"its tree claims {tree.num_entries} entries, but no branch has as many")
    names = {path: model.name for path, model in models}
    uses = Counter(names.values())
    branches: dict[str, Branch] = {}
    siblings: dict[int, Branch] = {}
    by_class: dict[str, Decoder] = {}
    record = Record(bytes(tree.chunk.raw_data), tree.chunk.start)
    for path, model in models:
        siblings[id(model)] = branch = ModelledBranch(model, siblings, record, by_class)
        is_shared = uses[model.name] > 1 or model.name in names
        branches.setdefault(path if is_shared else model.name, branch)
    return branches
