"""The launches behind each primitive. All fill an output that they are given, and none waits."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.backends.cuda import device
from serrate.backends.cuda.kernels import routines
from serrate.backends.cuda.kernels.kernel import BLOCK, PAGE, SHORT, WARP
from serrate.backends.nplike import Buffer, Value
from serrate.ir.functions import INDEX, DType, identity, sum_dtype

_ITEMS_A_THREAD = 16
"""For kernels in which each block has work to do before and after its items."""
_MAX_SCAN_BLOCKS = 1024
_MIN_PAGES = 8
_FIRST_WAYS, _LATER_WAYS = 64, 8


def concat(out: Buffer, *buffers: Buffer) -> None:
    """Put buffers end to end."""
    start = 0
    for buffer in buffers:
        device.launch(routines.copy(out.dtype), buffer.size, out, buffer, start)
        start += buffer.size


def scatter(out: Buffer, base: Buffer, index: Buffer, values: Buffer) -> None:
    """Copy ``base``, with ``values`` at ``index``."""
    concat(out, base)
    device.launch(routines.scatter(out.dtype), index.size, out, index, values)


def expand(out: Buffer, offsets: Buffer) -> None:
    """Find the segment of each item."""
    device.launch(routines.expand(), out.size, out, offsets)


def searchsorted(out: Buffer, table: Buffer, values: Buffer, side: str) -> None:
    """Find where each value would go in a table."""
    device.launch(routines.searchsorted(table.dtype, side), out.size, out, table, values)


def cumulative_sum(out: Buffer, values: Buffer) -> None:
    """Find the running sums of integers or booleans."""
    _scan(out, values, positions=False)


def nonzero(out: Buffer, mask: Buffer) -> None:
    """Find the positions of a mask's true items."""
    if out.size:
        _scan(out, mask, positions=True)


def _scan(out: Buffer, values: Buffer, positions: bool) -> None:
    sum_stretches, scan = routines.scan(values.dtype, positions)
    blocks = min(device.blocks_for(values.size // _ITEMS_A_THREAD + 1), _MAX_SCAN_BLOCKS)
    totals = None
    if blocks > 1:
        totals = device.empty(blocks, INDEX)
        device.launch(sum_stretches, blocks * BLOCK, totals, values)
    device.launch(scan, blocks * BLOCK, out, values, totals)


def reduce(out: Buffer, values: Buffer, offsets: Buffer, reducer: str) -> None:
    """Reduce each segment."""
    reduce_pages, reduce_segments = routines.reduce(reducer, values.dtype)
    start = identity(
        reducer, sum_dtype(values.dtype) if reducer in ("sum", "prod") else values.dtype
    )
    pages, page_count = None, values.size // PAGE
    if page_count >= _MIN_PAGES:
        pages = device.empty(2 * page_count, INDEX)
        device.launch(reduce_pages, page_count * WARP, pages, values, offsets, start)
    # Where segments are long on average, each gets a warp to itself.
    batch = 1 if values.size > SHORT * out.size else WARP
    threads = out.size * WARP // batch
    device.launch(reduce_segments, threads, out, values, offsets, start, pages, batch)


def argsort(out: Buffer, values: Buffer, offsets: Buffer, descending: bool) -> None:
    """Find the positions that sort each segment."""
    kernel, items = routines.merge_runs(values.dtype, bool(descending)), out.size
    runs, merged = device.empty(items, INDEX), device.empty(items, INDEX)
    longest = device.zeros(1, INDEX)
    width, ways = 1, _FIRST_WAYS
    while width == 1 or width < items:
        device.launch(kernel, items, out, values, offsets, runs, merged, longest, width, ways)
        runs, merged, width, ways = merged, runs, width * ways, _LATER_WAYS


def add_at(sums: Buffer, operands: Sequence[Value], dtype: DType, count: int) -> None:
    """Add weights of a dtype to bins. Of the index and the weights, either may be a scalar."""
    scalars = [isinstance(x, device.Slot) or x.ndim == 0 for x in operands]
    count = min([count, *(x.size for x, one in zip(operands, scalars, strict=True) if not one)])
    threads = -(-count // _ITEMS_A_THREAD)
    device.launch(routines.add_at(dtype, *scalars), threads, sums, *operands, count)
