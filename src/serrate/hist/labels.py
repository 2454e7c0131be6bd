"""Category labels that come from data: finding the distinct ones, and looking them up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from serrate.backends.nplike import Buffer
from serrate.interop.python import from_strings
from serrate.ir.functions import INDEX
from serrate.ir.opaque import Opaque
from serrate.layouts.buffers import to_buffers
from serrate.layouts.layout import Layout, Leaf, Record
from serrate.layouts.move import move


def distinct(labels: Record) -> tuple[Record, Buffer]:
    """Return the distinct records in order of first appearance, and which one each record is."""
    xp = labels.xp
    first, *others = (labels.field(name) for name in labels.fields)
    codes, firsts = _encoded(first)
    for column in others:
        pairs = xp.add(xp.multiply(_encoded(column)[0], xp.length(firsts)), codes)
        codes, firsts = _encoded(Leaf(xp, pairs))
    return labels.take(firsts), codes


def string_positions(strings: Layout, categories: Sequence[str]) -> Buffer:
    """Return each string's position among some categories; their number if it is not there."""
    xp = strings.xp
    table = move(from_strings(categories, is_text=True), xp)
    (positions,) = xp.call(_LOOK_UP, *to_buffers(strings).values(), *to_buffers(table).values())
    return xp.slice(positions, 0, strings.length)


def _encoded(column: Layout) -> tuple[Buffer, Buffer]:
    """Return a code for each item, and the position where each code first appears."""
    xp = column.xp
    encode = _ENCODE_STRINGS if column.is_string else _ENCODE_INTEGERS
    codes, firsts = xp.call(encode, *to_buffers(column).values())
    return xp.slice(codes, 0, column.length), firsts


def _encode_integers(values: NDArray[Any]) -> Sequence[NDArray[Any]]:
    return _encode(pa.array(values))


def _encode_strings(counts: NDArray[Any], characters: NDArray[Any]) -> Sequence[NDArray[Any]]:
    return _encode(_strings(counts, characters))


def _encode(values: Any) -> Sequence[NDArray[Any]]:
    # Arrow numbers values as it meets them, so a new one is where the running maximum rises.
    codes = values.dictionary_encode().indices.to_numpy().astype(INDEX)
    return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _look_up(*buffers: NDArray[Any]) -> Sequence[NDArray[Any]]:
    import pyarrow.compute as pc  # Slow to import, and most histograms have no labels.

    strings, table = _strings(*buffers[:2]), _strings(*buffers[2:])
    return [pc.index_in(strings, table).fill_null(len(table)).to_numpy().astype(INDEX)]


def _strings(counts: NDArray[Any], characters: NDArray[Any]) -> Any:
    offsets = np.cumulative_sum(counts, include_initial=True)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(characters)]
    return pa.Array.from_buffers(pa.large_binary(), len(counts), buffers)


def _pure(name: str, function: Any, results: int) -> Opaque:
    return Opaque(name, function, (INDEX,) * results, "rows", token=f"serrate.hist.{name}")


_ENCODE_INTEGERS = _pure("distinct_integers", _encode_integers, 2)
_ENCODE_STRINGS = _pure("distinct_strings", _encode_strings, 2)
_LOOK_UP = _pure("look_up_strings", _look_up, 1)
