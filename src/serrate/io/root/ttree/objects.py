"""Branches of C++ objects, which uproot decodes.

uproot gives a type to many branches that it then cannot decode, because only their bytes say how a
class was stored. So before such a branch goes into the type, one of its entries is decoded.
"""

from __future__ import annotations

import struct
import threading
from bisect import bisect_left, bisect_right
from typing import Any

import numpy as np
import uproot

from serrate.io.root.uproot_arrays import reason_of

# An entry of about this size has a few items, and uproot decodes it in a millisecond or so.
_TRIAL_BYTES = 256


def read_objects(model: Any, start: int, stop: int) -> Any:
    """Return some entries of a branch, as an Awkward array.

    uproot is given the baskets one by one. Left to itself, it believes a damaged table of entries,
    and for objects of a fixed size it fails if another basket starts at ``stop``.
    """
    interpretation = model.interpretation
    starts = model.entry_offsets
    first, last = bisect_right(starts, start) - 1, bisect_left(starts, stop)
    library, options = uproot.interpretation.library.Awkward(), {"ak_add_doc": False}
    # uproot keeps its compiled reader for these baskets under "forth".
    context, arrays = {**model.context, "forth": threading.local()}, {}
    for k in range(first, last):
        basket = _sound_basket(model, k)
        stored = basket.data, basket.byte_offsets, basket
        arrays[k - first] = array = interpretation.basket_array(
            *stored, model, context, basket.member("fKeylen"), library, options
        )
        if len(array) != starts[k + 1] - starts[k]:
            raise ValueError(f"basket {k} of {model.name!r} does not fit its entries")
    edges = starts[first : last + 1]
    return interpretation.final_array(arrays, start, stop, edges, library, model, options)


def _sound_basket(model: Any, k: int) -> Any:
    """Return a basket, if its entries follow one another. uproot sets the last offset itself."""
    basket = model.basket(k)
    offsets = basket.byte_offsets
    if offsets is not None and (offsets[0] != 0 or (offsets[1:] < offsets[:-1]).any()):
        raise ValueError(f"basket {k} of {model.name!r} has a damaged table of entries")
    return basket


def needs_trial(interpretation: Any) -> bool:
    """Return whether a branch holds more than numbers, strings, and vectors or arrays of those."""
    if isinstance(interpretation, uproot.AsJagged):
        return needs_trial(interpretation.content)
    if not isinstance(interpretation, uproot.AsObjects):
        return isinstance(interpretation, uproot.AsStridedObjects)
    item = interpretation.model
    while isinstance(item, uproot.containers.AsVector | uproot.containers.AsArray):
        item = item.values
    return not isinstance(item, np.dtype | uproot.containers.AsString)


def decoding_fault(model: Any, k: int) -> str | None:
    """Return why uproot cannot decode a branch, going by one basket; None if it can."""
    try:
        basket = _sound_basket(model, k)
    except Exception:
        # A damaged basket must not pass for an unsupported branch. Reading it will be an error.
        return None
    try:
        if isinstance(model.interpretation, uproot.AsObjects):
            _decode_one_entry(model, basket)
        else:
            # Objects of a fixed size are decoded by NumPy, so a whole basket takes no time.
            read_objects(model, *model.entry_offsets[k : k + 2])
    except (MemoryError, OSError):
        raise
    except Exception as error:  # uproot has many ways to say that it cannot read a class.
        return reason_of(error)
    return None


def _decode_one_entry(model: Any, basket: Any) -> None:
    """Decode a short entry, but not the shortest, which may be an empty list that shows nothing."""
    offsets = basket.byte_offsets
    if offsets is None:
        offsets = np.array([0, len(basket.data) // basket.num_entries])
    sizes = np.diff(offsets)
    longer = np.flatnonzero(sizes > sizes.min())
    entry = longer[np.argmin(abs(sizes[longer] - _TRIAL_BYTES))] if len(longer) else 0
    start, stop = map(int, offsets[entry : entry + 2])
    chunk = uproot.source.chunk.Chunk.wrap(model.file.source, basket.data[start:stop])
    cursor = _WaryCursor(0, origin=-(start + basket.member("fKeylen")))
    context, file = dict(model.context), model.file
    model.interpretation.model.read(chunk, cursor, context, file, file.detached, model)


class _WaryCursor(uproot.Cursor):  # type: ignore[misc]
    """Refuses an impossible length for a container, for which uproot would fill gigabytes."""

    def field(self, chunk: Any, format: struct.Struct, context: Any, move: bool = True) -> Any:
        value = super().field(chunk, format, context, move)
        if format is uproot.containers._stl_container_size and value > len(chunk.raw_data):
            raise ValueError(f"uproot finds {value} items in {len(chunk.raw_data)} bytes")
        return value

    def copy(self, link_refs: bool = True) -> _WaryCursor:
        plain = super().copy(link_refs)
        return _WaryCursor(plain.index, plain.origin, plain.refs)
