"""A fill as primitives: find each entry's bin, then add its weight there, over all partitions.

The bins of the fixed axes are known beforehand, but the labels of growing axes come from the data.
So a fill sorts its entries into groups, one for each combination of labels that occurs, and gives
each group a full set of the fixed axes' bins. Most fills have one group.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.broadcast.entries import flat_entries
from serrate.algorithms.grouping.codes import distinct
from serrate.array.operands import as_operand
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import MISSING, Buffer, NumpyLike, Scalar
from serrate.hist.axes import Axis
from serrate.hist.bin_storage import BinStorage, runs
from serrate.hist.blocks import Block, Heading
from serrate.interop.python.to_python import to_python
from serrate.ir.failure import Failure
from serrate.layouts.flat_form import unpack
from serrate.layouts.layout import Layout, Leaf, Option, Record, both
from serrate.layouts.move import on_one_nplike

_WEIGHT, _SAMPLE = -1, -2
"""These stand for the weight and the sample, among the positions of the axes."""
_INT32 = np.iinfo(np.int32)
_LABEL_TOO_LARGE = Failure(
    ValueError,
    "the label {} does not fit in an IntCategory axis",
    "Use labels that fit in a 32-bit signed integer.",
)


def trace_fill(
    axes: Sequence[Axis], storage: BinStorage, values: Sequence[Any], weight: Any, sample: Any
) -> Block:
    """Return the block that a fill adds, given a value or array for each axis, and any weight."""
    plain, arrays = _plain_and_arrays(axes, values)
    if weight is not None:
        arrays[_WEIGHT] = storage.one_per_entry(as_operand(weight)[0])
    elif storage.is_vector:
        raise storage.needs_vectors()
    if (sample is not None) != storage.is_mean:
        raise TypeError(
            f"{storage.original!r} storage {'needs a' if storage.is_mean else 'takes no'} sample\n"
            "Pass sample= with Mean and WeightedMean storage, and with no other."
        )
    if sample is not None:
        arrays[_SAMPLE] = as_operand(sample)[0]
    arrays = dict(zip(arrays, on_one_nplike([*arrays.values()]), strict=True))
    xp = next((layout.xp for layout in arrays.values()), NUMPY)

    # A label that is the same for every entry is not broadcast, which saves grouping the entries.
    growing = [k for k, axis in enumerate(axes) if axis.grows and k in arrays]
    has_one_group = all(_is_one_value(arrays[k]) for k in growing)
    given = {k: arrays.pop(k) for k in growing} if has_one_group else {}
    flat, present = flat_entries([*arrays.values()] or [Record(xp, {}, 1)])
    columns, length, weights = dict(zip(arrays, flat, strict=False)), flat[0].length, None
    if weight is not None:
        weights, present = storage.accept(columns.pop(_WEIGHT), present)
    samples = columns.pop(_SAMPLE, None)
    columns = plain | {k: axes[k].accept(column) for k, column in (columns | given).items()}

    fixed = [(axis, columns[k]) for k, axis in enumerate(axes) if not axis.grows]
    bins = math.prod(axis.extent for axis, _ in fixed)
    index = _flat_index(xp, length, fixed, present)
    found = {str(k): _as_labels(columns[k], None if given else present) for k in growing}
    labels = Record(xp, found, 1 if has_one_group else length)
    if not has_one_group:
        labels, index = _by_label(labels, index, bins, present)
    index, addends = storage.addends(xp, index, weights, samples)
    size = bins * storage.width
    form, label_buffers = unpack(labels)
    if not has_one_group:
        sums = storage.merged(xp, index, addends, xp.multiply(labels.length, size))
        buffers = [*_fold_by_label(storage, labels, sums, size)]
    elif storage.is_mean:
        buffers = [
            *_fold(xp, storage, storage.merged(xp, index, addends, size), size),
            *label_buffers,
        ]
    else:
        buffers = [*(xp.accumulate(index, x, size) for x in addends), *label_buffers]

    if any(axis.grows for axis in axes):
        entries = length if present is None else xp.sum(present)
        buffers.append(xp.accumulate(xp.zeros(1), xp.full(1, entries), 1))
    constants = [(k, to_python(_as_labels(x, None))[0]) for k, x in plain.items() if axes[k].grows]
    return Block(xp, Heading(tuple(constants), form if found else None), tuple(buffers))


def _plain_and_arrays(
    axes: Sequence[Axis], values: Sequence[Any]
) -> tuple[dict[int, Layout], dict[int, Layout]]:
    """Return, by axis, the plain values such as ``"nominal"``, and then all the others."""
    plain, arrays = {}, {}
    for position, (axis, value) in enumerate(zip(axes, values, strict=True)):
        layout, is_item = as_operand(value)
        if is_item and layout.xp is NUMPY and not isinstance(layout, Option):
            plain[position] = axis.accept(layout)
        else:
            arrays[position] = layout
    return plain, arrays


def _is_one_value(layout: Layout) -> bool:
    return (isinstance(layout, Leaf) or layout.is_string) and layout.xp.known(layout.length) == 1


def _as_labels(values: Layout, present: Present) -> Layout:
    """Return values as labels, with a check that integers fit the 32 bits of hist's axis."""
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
        groups, codes = distinct(labels)
    else:
        kept = xp.positions(present)
        groups, codes = distinct(labels.take(kept))
        codes = xp.scatter(xp.zeros(xp.length(index)), kept, codes)
    assert isinstance(groups, Record)
    return groups, xp.where(xp.less(index, 0), MISSING, xp.add(xp.multiply(codes, bins), index))


def _fold(
    xp: NumpyLike, storage: BinStorage, sums: Sequence[Buffer], size: int
) -> Sequence[Buffer]:
    """Merge, over all partitions, sums that have ``size`` items."""

    def merge(xp: NumpyLike, joined: Sequence[Buffer]) -> Sequence[Buffer]:
        length = xp.length(joined[0])
        index = xp.remainder(xp.arange(length), size)
        return storage.merged(xp, index, [xp.slice(x, 0, length) for x in joined], size)

    return xp.fold(sums, merge)


def _fold_by_label(
    storage: BinStorage, labels: Record, sums: Sequence[Buffer], size: int
) -> Sequence[Buffer]:
    """Merge, over all partitions, sums that have ``size`` items for each label."""
    form, label_buffers = unpack(labels)
    count = len(sums)

    def merge(xp: NumpyLike, joined: Sequence[Buffer]) -> Sequence[Buffer]:
        # The labels' first buffer holds string lengths or integers, so it has an item per label.
        repeated = form.layout(xp, xp.length(joined[count]), joined[count:])
        merged, codes = distinct(repeated)
        index, length = runs(xp, xp.multiply(codes, size), size), xp.multiply(merged.length, size)
        addends = [xp.slice(x, 0, xp.length(index)) for x in joined[:count]]
        return [*storage.merged(xp, index, addends, length), *unpack(merged)[1]]

    return labels.xp.fold([*sums, *label_buffers], merge)
