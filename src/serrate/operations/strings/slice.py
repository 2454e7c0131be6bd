"""`sr.str.slice`."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import Present
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.interop.arrow.string_kernels import apply_kernel
from serrate.layouts.layout import Layout
from serrate.operations.registration import operation
from serrate.operations.strings._shared import is_bytes, on_strings


@operation
def slice(array: ArrayLike, start: int, stop: int | None = None, step: int = 1) -> Array:
    """Return ``string[start:stop:step]`` for each string, counting code points, or bytes in bytes.

    >>> sr.str.slice(sr.Array(["IsoMu24", "e"]), 3, -1).to_list()
    ['Mu2', '']
    """

    def change(strings: Layout, present: Present) -> Layout:
        if is_bytes(strings):
            # Arrow's kernel for bytes can crash the process when there is no stop.
            sliced = Array(strings.with_parameters({}))[:, start:stop:step]
            return to_layout(sliced).with_parameters(strings.parameters)
        options = {"start": start, "stop": stop, "step": step}
        return apply_kernel("utf8_slice_codeunits", [strings], present, options)

    return on_strings(array, change)
