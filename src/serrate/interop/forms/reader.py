"""A form and its buffers as a layout. Nothing in either is trusted."""

from __future__ import annotations

import json
import math
import re
import reprlib
import sys
from collections.abc import Mapping
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from serrate.algorithms.merge import union_of
from serrate.backends.nplike import MISSING
from serrate.interop.forms.storage import Storage
from serrate.ir.functions import INDEX
from serrate.layouts.buffers import TAG
from serrate.layouts.layout import (
    Layout,
    Leaf,
    List,
    Option,
    Record,
    Regular,
    Union,
    unmask,
    with_shape,
)
from serrate.layouts.parameters import checked_parameters, require_sound_text
from serrate.layouts.segments import Segments
from serrate.layouts.type_parser import PRIMITIVE
from serrate.layouts.types import require_depth

Node: TypeAlias = Mapping[str, Any]

_INDEX_DTYPES = {"i8": "int8", "u8": "uint8", "i32": "int32", "u32": "uint32", "i64": "int64"}
_OPTIONS = {"IndexedOptionArray", "ByteMaskedArray", "BitMaskedArray", "UnmaskedArray"}
_WRAPPERS = {*_OPTIONS, "IndexedArray", "UnionArray"}
_CLASS_WIDTH = re.compile(r"(8_)?(U?32|64)$")
_MAX_LENGTH = 2**62


def parse_form(form: Any) -> Any:
    """Return a form as JSON values, given those, their text, or Awkward's object."""
    awkward = sys.modules.get("awkward")
    if awkward is not None and isinstance(form, awkward.forms.Form):
        return form.to_dict()
    if isinstance(form, str) and not PRIMITIVE.fullmatch(form):
        try:
            return json.loads(form)
        except (ValueError, RecursionError) as error:
            _bad_form(f"it is not JSON ({error})")
    if not isinstance(form, str | Mapping):
        raise TypeError(f"a form cannot be {type(form).__name__}\nPass a dict, or JSON text.")
    return form


class FormReader:
    """Builds layouts on a backend. Offsets and indexes are copied and checked on the host."""

    def __init__(self, storage: Storage, allow_noncanonical: bool) -> None:
        self._storage, self._allow_noncanonical = storage, allow_noncanonical
        self._xp, self._send = storage.backend.nplike, storage.backend.from_host

    def read(self, form: Any, length: int, depth: int = 1) -> Layout:
        """Return the first ``length`` items that a form describes."""
        require_depth(depth)
        if length > _MAX_LENGTH:
            _bad_form(f"it needs {length} items, more than any array holds")
        node, kind = _node(form)
        if kind not in _READERS:
            _bad_form(f"there is no class {reprlib.repr(kind)}")
        layout = _READERS[kind](self, node, length, depth)
        parameters = checked_parameters(node.get("parameters"))
        if parameters.get("__array__") == "categorical":
            # The values are spelled out now, so they are no longer a set of categories.
            parameters = {name: x for name, x in parameters.items() if name != "__array__"}
        if parameters and kind not in ("IndexedArray", "UnionArray"):
            layout = layout.with_parameters(parameters)
        require_sound_text(layout.type)
        return layout

    def _empty(self, node: Node, length: int, depth: int) -> Layout:
        if length:
            _bad_form(f"an EmptyArray would have to hold {length} items")
        return Leaf.of_unknown(self._xp, 0)

    def _numbers(self, node: Node, length: int, depth: int) -> Layout:
        primitive = _entry(node, "primitive", str)
        try:
            dtype = np.dtype(primitive) if PRIMITIVE.fullmatch(primitive) else None
        except TypeError:
            dtype = None
        if dtype is None:
            _bad_form(f"there is no primitive {reprlib.repr(primitive)}")
        inner = _entry(node, "inner_shape", list | tuple) if "inner_shape" in node else ()
        require_depth(depth + len(inner))
        shape = (length, *map(_size, inner))
        data = self._storage.on_backend(self._storage.name(node, "data"), dtype, math.prod(shape))
        return with_shape(Leaf(self._xp, data), shape)

    def _regular(self, node: Node, length: int, depth: int) -> Layout:
        size = _size(node.get("size"))
        return Regular(self.read(node.get("content"), length * size, depth + 1), size, length)

    def _offset_lists(self, node: Node, length: int, depth: int) -> Layout:
        offsets = self._index(node, "offsets", length + 1)
        starts, stops = offsets[:-1], offsets[1:]
        self._require(node, "offsets", offsets >= 0, "is negative")
        self._require(node, "offsets", starts <= stops, "is greater than the next")
        content = self.read(node.get("content"), _reach(stops[starts != stops] - 1), depth + 1)
        shifted = self._send(starts) if offsets[0] else None
        return List(Segments(self._xp, self._send(stops - starts), shifted), content)

    def _lists(self, node: Node, length: int, depth: int) -> Layout:
        starts, stops = self._index(node, "starts", length), self._index(node, "stops", length)
        filled = starts != stops
        self._require(node, "starts", (starts >= 0) | ~filled, "is negative")
        self._require(node, "starts", starts <= stops, "is greater than its stop")
        content = self.read(node.get("content"), _reach(stops[filled] - 1), depth + 1)
        counts, starts = self._send(stops - starts), self._send(np.where(filled, starts, 0))
        return List(Segments(self._xp, counts, starts), content)

    def _records(self, node: Node, length: int, depth: int) -> Layout:
        forms, names = _entry(node, "contents", list | tuple | Mapping), node.get("fields")
        if isinstance(forms, Mapping):
            forms, names = list(forms.values()), list(forms)
        is_tuple = names is None
        if names is None:
            names = [str(slot) for slot in range(len(forms))]
        are_names = isinstance(names, list | tuple) and all(isinstance(x, str) for x in names)
        if not (are_names and len(set(names)) == len(names) == len(forms)):
            _bad_form("a RecordArray needs one name of its own for each of its contents")
        fields = {x: self.read(y, length, depth + 1) for x, y in zip(names, forms, strict=True)}
        return Record(self._xp, fields, length, is_tuple=is_tuple)

    def _indexed(self, node: Node, length: int, depth: int) -> Layout:
        index = self._index(node, "index", length)
        self._require(node, "index", index >= 0, "is negative")
        content = self._wrapped(node, node.get("content"), _reach(index), depth)
        return content.take(self._send(index))

    def _indexed_option(self, node: Node, length: int, depth: int) -> Layout:
        index = self._index(node, "index", length)
        content = self._wrapped(node, node.get("content"), _reach(index), depth)
        if content.length == length and np.array_equal(index, np.arange(length)):
            return Option.unmasked(content)
        return Option.from_index(self._send(index), content)

    def _byte_masked(self, node: Node, length: int, depth: int) -> Layout:
        return self._masked(node, self._index(node, "mask", length), depth)

    def _bit_masked(self, node: Node, length: int, depth: int) -> Layout:
        packed = self._index(node, "mask", -(-length // 8)).astype(np.uint8)
        if _entry(node, "lsb_order", bool):
            return self._masked(node, np.unpackbits(packed, count=length, bitorder="little"), depth)
        return self._masked(node, np.unpackbits(packed, count=length), depth)

    def _masked(self, node: Node, mask: NDArray[Any], depth: int) -> Layout:
        valid = (mask != 0) == _entry(node, "valid_when", bool)
        return Option(self._send(valid), self._wrapped(node, node.get("content"), len(mask), depth))

    def _unmasked(self, node: Node, length: int, depth: int) -> Layout:
        return Option.unmasked(self._wrapped(node, node.get("content"), length, depth))

    def _union(self, node: Node, length: int, depth: int) -> Layout:
        forms = _entry(node, "contents", list | tuple)
        if not 2 <= len(forms) <= np.iinfo(TAG).max + 1:
            _bad_form("a UnionArray needs 2 to 128 contents")
        tags, index = self._index(node, "tags", length), self._index(node, "index", length)
        self._require(node, "tags", (tags >= 0) & (tags < len(forms)), "names no content")
        self._require(node, "index", index >= 0, "is negative")
        variants = []
        for tag, form in enumerate(forms):
            own = np.where(tags == tag, index, MISSING)
            variants.append(self._wrapped(node, form, _reach(own), depth).take(self._send(own)))
        return self._joined(node, self._send(tags.astype(TAG)), variants)

    def _joined(self, node: Node, tags: Any, variants: list[Layout]) -> Layout:
        """Return a union, with its variants' options taken outside it."""
        xp = self._xp
        masks, contents = zip(*map(unmask, variants), strict=True)
        if any(isinstance(content, Union) for content in contents):
            return union_of(tags, variants)
        union = Union(tags, contents, checked_parameters(node.get("parameters")))
        if all(mask is None for mask in masks):
            return union
        valid = xp.full(union.length, True)
        for tag, mask in enumerate(masks):
            valid = valid if mask is None else xp.where(union.holds(tag), mask, valid)
        return Option(valid, union)

    def _wrapped(self, node: Node, form: Any, length: int, depth: int) -> Layout:
        """Return the content of an index, option or union, which adds no level of nesting."""
        outer, inner = _node(node)[1], _node(form)[1]
        if inner not in _WRAPPERS or (outer == "UnionArray" and inner != outer):
            return self.read(form, length, depth)
        if not self._allow_noncanonical:
            raise TypeError(
                f"the form is not canonical: it has {inner} directly inside {outer}\n"
                "Pass allow_noncanonical_form=True to have it simplified."
            )
        return self.read(form, length, depth + 1)

    def _index(self, node: Node, attribute: str, count: int) -> NDArray[np.int64]:
        code = _entry(node, attribute, str)
        if code not in _INDEX_DTYPES:
            _bad_form(f"{attribute} cannot have the type {reprlib.repr(code)}")
        name = self._storage.name(node, attribute)
        return self._storage.on_host(name, np.dtype(_INDEX_DTYPES[code]), count).astype(INDEX)

    def _require(self, node: Node, attribute: str, holds: NDArray[np.bool_], fault: str) -> None:
        if not holds.all():
            name = self._storage.name(node, attribute)
            raise ValueError(
                f"the buffer {name!r} is not valid: item {np.argmin(holds)} {fault}\n"
                "Check that the form, the length, the buffers and their byte order belong together."
            )


_READERS = {
    "EmptyArray": FormReader._empty,
    "NumpyArray": FormReader._numbers,
    "RegularArray": FormReader._regular,
    "ListOffsetArray": FormReader._offset_lists,
    "ListArray": FormReader._lists,
    "RecordArray": FormReader._records,
    "IndexedArray": FormReader._indexed,
    "IndexedOptionArray": FormReader._indexed_option,
    "ByteMaskedArray": FormReader._byte_masked,
    "BitMaskedArray": FormReader._bit_masked,
    "UnmaskedArray": FormReader._unmasked,
    "UnionArray": FormReader._union,
}


def _node(form: Any) -> tuple[Node, str]:
    """Return a form's outermost node and its class, without the width that old forms append."""
    if isinstance(form, str):
        form = {"class": "NumpyArray", "primitive": form}
    if not isinstance(form, Mapping):
        _bad_form(f"{reprlib.repr(form)} stands where a node should")
    return form, _CLASS_WIDTH.sub("", _entry(form, "class", str))


def _entry(node: Node, name: str, kind: Any) -> Any:
    if not isinstance(node.get(name), kind):
        _bad_form(f"a node's {name!r} cannot be {reprlib.repr(node.get(name))}")
    return node[name]


def _size(size: Any) -> int:
    if not (isinstance(size, int | np.integer) and 0 <= size <= _MAX_LENGTH):
        _bad_form(f"a size cannot be {reprlib.repr(size)}")
    return int(size)


def _reach(index: NDArray[np.int64]) -> int:
    """Return the length that a content must have for some positions in it to be valid."""
    return int(index.max(initial=MISSING)) + 1


def _bad_form(fault: str) -> NoReturn:
    raise ValueError(
        f"the form is not valid: {fault}\nPass one that sr.to_buffers or ak.to_buffers gave."
    ) from None
