"""From uproot's forms and arrays, which are Awkward's, to types and buffers."""

from __future__ import annotations

import functools
from collections.abc import Collection
from typing import Any

from serrate.interop.awkward import layout_from_awkward
from serrate.layouts.buffers import BufferKey, Buffers, Path, to_buffers
from serrate.layouts.types import Type


def type_of_form(form: Any) -> Type:
    """Return the type of an Awkward form's items."""
    return _type_of_json(form.to_json())


# A wide tree has hundreds of branches, but few forms.
@functools.lru_cache(maxsize=1024)
def _type_of_json(form: str) -> Type:
    import awkward

    return layout_from_awkward(awkward.forms.from_json(form).length_zero_array()).type


def reason_of(error: Exception) -> str:
    """Return one line of uproot's complaint about a column."""
    return " ".join(str(error).split())[:200]


def wanted_buffers(array: Any, path: Path, keys: Collection[BufferKey]) -> Buffers:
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
