"""Adding the computed blocks of a histogram into a `hist.Hist`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import hist
import numpy as np
from numpy.typing import NDArray

from serrate.backends.cpu.nplike import NUMPY
from serrate.hist.axes import Axis, Label
from serrate.hist.bin_storage import BinStorage
from serrate.hist.blocks import Heading
from serrate.interop.python.to_python import to_python


def assemble(
    axes: Sequence[Axis],
    storage: BinStorage,
    attributes: Mapping[str, Any],
    weighted: bool,
    headings: Sequence[tuple[Heading, int]],
    values: Sequence[NDArray[Any]],
) -> hist.Hist[Any]:
    """Return the `hist.Hist` that some computed blocks add up to.

    ``headings`` has each block's heading and its number of buffers, and ``values`` has the buffers
    of all the blocks in order. Growing axes get their labels in the order in which they appear.
    """
    growing = [k for k, axis in enumerate(axes) if axis.grows]
    fixed = [k for k, axis in enumerate(axes) if not axis.grows]
    bins = {k: {label: n for n, label in enumerate(axes[k].original)} for k in growing}

    def bin_of(k: int, label: Label) -> int:
        return bins[k].setdefault(label, len(bins[k]))

    placed = []
    remaining = iter(values)
    for heading, count in headings:
        buffers = list(itertools.islice(remaining, count))
        for k, label in heading.booked:
            bin_of(k, label)
        if buffers:
            rows = _labels(heading, buffers[storage.count :])
            places = [[bin_of(k, labels[k]) for k in growing] for labels in rows]
            placed.append((places, buffers[: storage.count]))

    final = [x.with_labels(list(bins[k])) if x.grows else x.original for k, x in enumerate(axes)]
    result: hist.Hist[Any] = hist.Hist(*final, storage=storage.original, **attributes)
    shape = [*(axes[k].extent for k in fixed), storage.width]
    arrays = storage.arrays(result.view(flow=True))
    by_label = [array.transpose(*growing, *fixed, len(axes)) for array in arrays]
    with np.errstate(all="ignore"):
        for place, sums in _by_place(storage, placed).items():
            for array, row in zip(by_label, storage.stored(sums), strict=True):
                array[place] = row.reshape(shape)
    if weighted and storage.count == 1:
        # After a weighted fill, hist must not report the counts as variances. Scaling by one
        # sets its flag for that.
        result *= 1
    return result


def _by_place(
    storage: BinStorage, blocks: Sequence[tuple[Sequence[Sequence[int]], Sequence[NDArray[Any]]]]
) -> dict[tuple[int, ...], Sequence[NDArray[Any]]]:
    """Add up the rows of blocks that have the same place on the growing axes."""
    totals: dict[tuple[int, ...], Sequence[NDArray[Any]]] = {}
    for places, sums in blocks:
        for row, place in enumerate(map(tuple, places)):
            own = [x.reshape(len(places), len(x) // len(places))[row] for x in sums]
            totals[place] = storage.added(NUMPY, totals[place], own) if place in totals else own
    return totals


def _labels(heading: Heading, buffers: Sequence[NDArray[Any]]) -> Iterator[dict[int, Label]]:
    """Yield the label of every growing axis, for each row of a block that has entries."""
    if buffers and not buffers[-1][0]:
        return
    found: list[dict[str, Label]] = [{}]
    if heading.found is not None:
        found = to_python(heading.found.layout(NUMPY, len(buffers[0]), buffers[:-1]))
    for record in found:
        yield dict(heading.constants) | {int(k): label for k, label in record.items()}
