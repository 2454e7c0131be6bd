"""Python objects as a layout: find their type, then convert them to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.cpu.nplike import NUMPY
from serrate.interop.python.converter import Converter, MisfitError
from serrate.interop.python.inference import HoldsIteratorError, infer_type, kind_of
from serrate.ir.functions import INDEX, DType
from serrate.layouts.buffers import BufferKey, from_buffers
from serrate.layouts.layout import Layout, Leaf, List
from serrate.layouts.types import BYTE, BYTES, CHAR, STRING, require_depth

_CONVERTER = Converter(is_inferred=True)


def from_python(items: Sequence[Any]) -> Layout:
    """Return a NumPy layout of some Python objects, with the type that Awkward infers."""
    try:
        type = infer_type(items)
    except HoldsIteratorError:
        return from_python(_with_lists(list(items), 1))
    try:
        buffers = _CONVERTER(items, type)
    except MisfitError as error:
        raise OverflowError(f"{error}\nConvert such large numbers to float.") from None

    def fetch(key: BufferKey, dtype: DType, length: int) -> NDArray[Any]:
        return buffers[key] if key in buffers else np.ones(length, dtype)

    return from_buffers(NUMPY, type, len(items), fetch)


def _with_lists(value: Any, depth: int) -> Any:
    """Return the same value, with a list in place of every other kind of sequence or iterator."""
    require_depth(depth - 1)
    match kind_of(value.__class__):
        case "record":
            return {name: _with_lists(item, depth + 1) for name, item in value.items()}
        case "list" | "tuple" as kind:
            items = [_with_lists(item, depth + 1) for item in value]
            return items if kind == "list" else tuple(items)
    return value


def from_strings(items: Sequence[Any], is_text: bool = True) -> List:
    """Return a NumPy layout of strings, or else of bytes."""
    encoded = [item.encode(errors="surrogateescape") for item in items] if is_text else items
    characters = Leaf(NUMPY, np.frombuffer(b"".join(encoded), np.uint8), CHAR if is_text else BYTE)
    counts = np.fromiter(map(len, encoded), INDEX)
    return List.from_counts(counts, characters, STRING if is_text else BYTES)
