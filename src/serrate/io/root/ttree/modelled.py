"""Branches of any kind, from uproot's models of them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import uproot

from serrate.io.files.ranges import Span
from serrate.io.root.ttree.branch import Branch, Numbers
from serrate.io.root.uproot_arrays import reason_of, type_of_form
from serrate.layouts.types import Type

_RANGE_AFTER_DIMENSION = re.compile(r"[^[]*\[[^],]*\].*\[[^],]*,[^]]*\]")


class ModelledBranch(Branch):
    """A branch as uproot has read it. ``siblings`` are its tree's, by their models' ``id``."""

    def __init__(self, model: Any, siblings: Mapping[int, Branch]) -> None:
        self.model, self.name, self.title = model, model.name, str(model.title)
        self.stored_bytes = int(model.compressed_bytes)
        self.full_bytes = int(model.uncompressed_bytes)
        self._siblings = siblings

    @cached_property
    def numbers(self) -> Numbers | None:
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
    def starts(self) -> list[int]:
        try:
            return [int(start) for start in self.model.entry_offsets]
        except Exception as error:
            raise ValueError(f"uproot cannot find the baskets of {self.name!r}") from error

    def span(self, k: int) -> Span | None:
        if k >= self.model.num_baskets - len(self.model.embedded_baskets):
            return None
        start = int(self.model.member("fBasketSeek")[k])
        return start, start + self.model.basket_compressed_bytes(k)

    def entry_type(self) -> Type | str:
        model = self.model
        if model.classname != "TBranch":
            # This reads the descriptions of classes. If that fails, the fault is the file's.
            _ = model.file.streamers
        try:
            if (entries := self.starts[-1]) < (rows := model.tree.num_entries):
                return f"it has {entries} entries, but its tree has {rows}"
            if self.numbers:
                return self.numbers.type
            if _is_misread(model):
                return "uproot gives wrong values for such an array of Float16_t or Double32_t"
            return type_of_form(model.interpretation.awkward_form(model.file))
        except Exception as error:  # uproot has many ways to say that it cannot read a class.
            return reason_of(error)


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
    """Return the branches that hold data, at any depth: by name, or by path if that is taken.

    Of two with one path, ROOT and uproot give the first.
    """
    branches: dict[str, Branch] = {}
    siblings: dict[int, Branch] = {}
    models = [
        (path, model)
        for path, model in tree.iteritems()
        if not (model.branches and isinstance(model.interpretation, uproot.AsGrouped))
    ]
    if models and all(model.num_entries < tree.num_entries for _, model in models):
        raise ValueError(f"its tree claims {tree.num_entries} entries, but no branch has as many")
    paths = {path for path, _ in models}
    for path, model in models:
        siblings[id(model)] = branch = ModelledBranch(model, siblings)
        is_taken = model.name in branches or model.name in paths
        branches.setdefault(path if is_taken else model.name, branch)
    return branches
