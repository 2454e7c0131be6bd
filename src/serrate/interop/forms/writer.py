"""An eager layout as a form and buffers, on the layout's own nplike."""

from __future__ import annotations

import copy
import itertools
import json
from collections.abc import Sequence
from typing import Any

from serrate.backends.nplike import MISSING, Buffer
from serrate.interop.forms.naming import Namer, name_with
from serrate.layouts.layout import Layout, Leaf, Lists, Option, Record, Union
from serrate.layouts.types import Parameters


class Form(dict[str, Any]):
    """A form as a dict, with the two methods by which Awkward's own are stored."""

    def to_dict(self) -> dict[str, Any]:
        """Return the form as a plain dict."""
        return copy.deepcopy(dict(self))

    def to_json(self) -> str:
        """Return the form as JSON text."""
        return json.dumps(self)


class FormWriter:
    """Describes layouts, outermost first, and keeps their ``buffers`` by name."""

    def __init__(self, buffer_key: Namer, form_key: Namer, id_start: int) -> None:
        self._buffer_key, self._form_key = buffer_key, form_key
        self._ids = itertools.count(id_start)
        self.buffers: dict[str, Buffer] = {}

    def write(self, layout: Layout) -> dict[str, Any]:
        """Return a layout's form."""
        xp = layout.xp
        match layout:
            case Leaf(unknown=True):
                return self._node("EmptyArray", layout.parameters)
            case Leaf():
                primitive = str(layout.dtype)
                node = self._node(
                    "NumpyArray", layout.parameters, primitive=primitive, inner_shape=[]
                )
                self._keep(node, "data", layout.data)
            case Lists(size=None):
                node = self._node("ListOffsetArray", layout.parameters, offsets="i64")
                self._keep(node, "offsets", layout.segments.offsets)
                node["content"] = self.write(layout.packed().content)
            case Lists():
                node = self._node("RegularArray", layout.parameters, size=layout.size)
                node["content"] = self.write(layout.content)
            case Record():
                names = None if layout.is_tuple else list(layout.fields)
                node = self._node("RecordArray", layout.parameters, fields=names)
                node["contents"] = [self.write(layout.field(name)) for name in layout.fields]
            case Option(content=Union() as union):
                # Awkward keeps the options inside a union.
                variants = [Option(layout.valid, variant) for variant in union.contents]
                tags = xp.where(layout.valid, union.tags, union.tags.dtype.type(0))
                return self._union(tags, variants, union.parameters)
            case Option():
                node = self._node("IndexedOptionArray", layout.parameters, index="i64")
                ranks, present = _chosen(layout.content, layout.valid)
                self._keep(node, "index", xp.where(layout.valid, ranks, MISSING))
                node["content"] = self.write(present)
            case _:
                assert isinstance(layout, Union)
                return self._union(layout.tags, layout.contents, layout.parameters)
        return node

    def _union(
        self, tags: Buffer, variants: Sequence[Layout], parameters: Parameters
    ) -> dict[str, Any]:
        xp = variants[0].xp
        node = self._node("UnionArray", parameters, tags="i8", index="i64")
        index, members = xp.zeros(xp.length(tags)), []
        for tag, variant in enumerate(variants):
            holds = xp.equal(tags, tag)
            ranks, chosen = _chosen(variant, holds)
            index = xp.where(holds, ranks, index)
            members.append(chosen)
        self._keep(node, "tags", tags)
        self._keep(node, "index", index)
        node["contents"] = [self.write(chosen) for chosen in members]
        return node

    def _node(self, kind: str, parameters: Parameters, **details: Any) -> dict[str, Any]:
        key = name_with(self._form_key, "form_key", id=next(self._ids), layout=None)
        own = copy.deepcopy(dict(parameters))
        return {"class": kind, **details, "parameters": own, "form_key": key}

    def _keep(self, node: dict[str, Any], attribute: str, buffer: Buffer) -> None:
        name = name_with(
            self._buffer_key,
            "buffer_key",
            form_key=node["form_key"],
            attribute=attribute,
            form=node,
            layout=None,
        )
        if name in self.buffers:
            raise ValueError(
                f"two buffers would both be named {name!r}\n"
                "Use {form_key} and {attribute} in buffer_key, and {id} in form_key."
            )
        self.buffers[name] = buffer


def _chosen(content: Layout, mask: Buffer) -> tuple[Buffer, Layout]:
    """Return each item's rank among those that a mask keeps, and those. The rest are arbitrary."""
    xp = content.xp
    running = xp.cumulative_sum(mask)
    ranks, count = xp.slice(running, 0, content.length), xp.item(running, content.length)
    return ranks, content if count == content.length else content.take(xp.nonzero(mask, count))
