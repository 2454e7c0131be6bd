"""Deferred records to Awkward and back, computing only the fields that are then used."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from serrate.backends.deferred import Deferred
from serrate.interop.awkward import import_awkward, layout_from_awkward
from serrate.interop.forms.writer import FormWriter
from serrate.ir.node import Node
from serrate.layouts.buffers import BufferKey, Buffers, from_buffers, to_buffers
from serrate.layouts.layout import Layout
from serrate.layouts.move import move


def virtual_array(layout: Layout, xp: Deferred) -> Any:
    """Return an Awkward array that asks for each of a deferred layout's buffers at need."""
    writer = FormWriter("{form_key}-{attribute}", "node{id}", 0)
    form = writer.write(layout)

    def value(node: Node) -> Any:
        return xp.values([node])[0].copy()

    container = {name: functools.partial(value, node) for name, node in writer.buffers.items()}
    return import_awkward().from_buffers(form, xp.count(layout.length), container)


def deferred_records(array: Any, xp: Deferred) -> Layout:
    """Return an Awkward array of records as a layout that converts each field at need."""
    content = array.layout
    type = layout_from_awkward(content.form.length_zero_array()).type
    if content.is_tuple or "union[" in str(type):
        return move(layout_from_awkward(array), xp)

    @functools.cache
    def buffers_of(field: str) -> Buffers:
        return to_buffers(layout_from_awkward(content[[field]]))

    def supply(keys: Sequence[BufferKey]) -> Buffers:
        # Any field brings the lists and the masks that lie above the records.
        fields = [next((x for x in key.path if isinstance(x, str)), type.fields[0]) for key in keys]
        return {key: buffers_of(field)[key] for key, field in zip(keys, fields, strict=True)}

    return from_buffers(xp, type, xp.length_of(len(array)), functools.partial(xp.supplied, supply))
