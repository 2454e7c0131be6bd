"""A fill as primitives: maps to a bin, then sums over all partitions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from serrate.algorithms.broadcast.descend import Present
from serrate.array.operands import as_operand
from serrate.array.packing import unpack
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import MISSING, Buffer, NumpyLike, Scalar
from serrate.backends.tracer import TYPETRACER
from serrate.hist.axes import Axis, Label
from serrate.hist.bin_storage import Cells, runs
from serrate.hist.blocks import Block, Heading
from serrate.hist.entries import flat_entries
from serrate.hist.labels import distinct
from serrate.interop.python import to_python
from serrate.ir.failure import Failure
from serrate.ir.functions import INDEX
from serrate.layouts.layout import Layout, Leaf, Option, Record, both
from serrate.layouts.move import move, on_one_nplike

_INT32 = np.iinfo(np.int32)
_LABEL_TOO_LARGE = Failure(
    ValueError,
    "the label {} does not fit in an IntCategory axis",
    "Use labels that fit in a 32-bit signed integer.",
)


def trace_fill(axes: Sequence[Axis], cells: Cells, values: Sequence[Any], weight: Any) -> Block:
    """Return what one value or array for each axis, and a weight or None, add to a histogram."""
    constants: dict[int, Label] = {}
    singles: dict[int, Layout] = {}
    operands: dict[int, Layout] = {}
    for position, (axis, value) in enumerate(zip(axes, values, strict=True)):
        layout, is_item = as_operand(value)
        if not is_item or layout.xp is not NUMPY or isinstance(layout, Option):
            operands[position] = layout
        elif axis.grows:
            (constants[position],) = to_python(_as_labels(axis.accept(layout), None))
        else:
            singles[position] = axis.accept(layout)
    growing = {k: x for k, x in operands.items() if axes[k].grows}
    shared = growing if all(map(_is_one_label, growing.values())) else {}
    operands = {k: x for k, x in operands.items() if k not in shared}
    layouts = list(operands.values())
    if weight is not None:
        layouts.append(cells.one_per_entry(as_operand(weight)[0]))
    elif cells.is_vector:
        raise cells.needs_vectors()

    one_entry = Record(NUMPY, {}, 1)
    if shared and all(layout.xp is not TYPETRACER for layout in layouts):
        layouts, one_entry = [move(x, TYPETRACER) for x in layouts], Record(TYPETRACER, {}, 1)
    flat, present = flat_entries(on_one_nplike(layouts) or [one_entry])
    xp, length, weights = flat[0].xp, flat[0].length, None
    if weight is not None:
        weights, present = cells.accept(flat.pop(), present)
    columns = {k: axes[k].accept(column) for k, column in zip(operands, flat, strict=False)}

    fixed = [(x, (columns | singles)[k]) for k, x in enumerate(axes) if not x.grows]
    bins = math.prod(axis.extent for axis, _ in fixed)
    index = _flat_index(xp, length, fixed, present)
    found = {str(k): _as_labels(x, present) for k, x in columns.items() if axes[k].grows}
    if found:
        labels, index = _by_label(Record(xp, found, length), index, bins, present)
        index, addends = cells.addends(xp, index, weights)
        size = bins * cells.width
        sums = [xp.bincount(index, x, xp.multiply(labels.length, size)) for x in addends]
        heading = Heading(tuple(constants.items()), unpack(labels)[0])
        return Block(xp, heading, tuple(_fold_by_label(labels, sums, size)))

    index, addends = cells.addends(xp, index, weights)
    buffers = [xp.accumulate(index, x, bins * cells.width) for x in addends]
    if constants or shared:
        entries = length if present is None else xp.sum(present)
        buffers.append(xp.accumulate(xp.zeros(1), xp.full(1, entries), 1))
    if shared:
        given = {str(k): _as_labels(axes[k].accept(x), None) for k, x in shared.items()}
        used = xp.astype(xp.greater(xp.item(buffers.pop(), 0), 0), INDEX)
        form, label_buffers = unpack(Record(xp, given, 1).slice(0, used))
        return Block(xp, Heading(tuple(constants.items()), form), (*buffers, *label_buffers))
    return Block(xp, Heading(tuple(constants.items())), tuple(buffers))


def _is_one_label(layout: Layout) -> bool:
    """Return whether lazy labels are one for all rows, so that no entry need look its own up."""
    is_plain = isinstance(layout, Leaf) or layout.is_string
    return layout.xp is TYPETRACER and is_plain and layout.xp.known(layout.length) == 1


def _as_labels(values: Layout, present: Present) -> Layout:
    """Refuse the integers that hist's axis could not hold."""
    if not isinstance(values, Leaf):
        return values
    xp, data = values.xp, values.data
    if present is not None:
        data = xp.where(present, data, 0)
    fits = xp.logical_and(xp.greater_equal(data, _INT32.min), xp.less_equal(data, _INT32.max))
    return Leaf(xp, xp.check(data, fits, _LABEL_TOO_LARGE, data))


def _flat_index(
    xp: NumpyLike, length: Scalar, fixed: Sequence[tuple[Axis, Layout]], present: Present
) -> Buffer:
    """Return each entry's bin over the fixed axes, in C order, or -1 if it has none."""
    index = None
    for axis, values in fixed:
        own, has_bin = axis.bins(values)
        if values.xp is not xp or not xp.same(values.length, length):
            # A single value was binned on the host, once.
            has_bin = None if has_bin is None or has_bin[0] else xp.full(length, False)
            own = xp.full(length, own[0])
        index = own if index is None else xp.add(xp.multiply(index, axis.extent), own)
        present = both(xp, present, has_bin)
    if index is None:
        index = xp.zeros(length)
    return index if present is None else xp.where(present, index, MISSING)


def _by_label(labels: Record, index: Buffer, bins: int, present: Present) -> tuple[Record, Buffer]:
    """Return the distinct labels, and each entry's bin when each of them has ``bins`` bins."""
    xp = labels.xp
    if present is None:
        labels, codes = distinct(labels)
    else:
        kept = xp.positions(present)
        labels, codes = distinct(labels.take(kept))
        codes = xp.scatter(xp.zeros(xp.length(index)), kept, codes)
    return labels, xp.where(xp.less(index, 0), MISSING, xp.add(xp.multiply(codes, bins), index))


def _fold_by_label(labels: Record, sums: Sequence[Buffer], size: int) -> Sequence[Buffer]:
    """Merge, over all partitions, sums that have ``size`` items for each label."""
    form, label_buffers = unpack(labels)
    count = len(sums)

    def merge(xp: NumpyLike, joined: Sequence[Buffer]) -> Sequence[Buffer]:
        # The first buffer of a label, its length or its number, has one item for each.
        repeated = form.layout(xp, [xp.length(joined[count]), *joined[count:]])
        assert isinstance(repeated, Record)
        merged, codes = distinct(repeated)
        index, length = runs(xp, xp.multiply(codes, size), size), xp.multiply(merged.length, size)
        addends = [xp.slice(x, 0, xp.length(index)) for x in joined[:count]]
        return [*(xp.bincount(index, x, length) for x in addends), *unpack(merged)[1]]

    return labels.xp.fold([*sums, *label_buffers], merge)
