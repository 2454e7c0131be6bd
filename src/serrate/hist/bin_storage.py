"""A wrapper of hist's storages, which says what sums a bin keeps and what a fill adds to them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hist import storage as storages
from numpy.typing import NDArray

from serrate.algorithms.broadcast.broadcast import broadcast, is_list, or_absent
from serrate.algorithms.broadcast.descend import Present
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import Buffer, NumpyLike, Scalar
from serrate.hist import means
from serrate.ir.failure import Failure
from serrate.ir.functions import FLOAT, INDEX
from serrate.layouts.layout import Layout, Leaf, Lists, Record, both, unmask
from serrate.layouts.segments import Segments

_MEANS = (storages.Mean, storages.WeightedMean)
_SUPPORTED = (storages.Double, storages.Int64, storages.Weight, storages.MultiCell, *_MEANS)
_WRONG_WIDTH = Failure(
    ValueError,
    "an entry has {} weights, but the storage is MultiCell({})",
    "Give every entry one weight for each cell.",
)


class BinStorage:
    """The sums that one storage keeps. Each is a flat buffer, with ``width`` items for each bin.

    Attributes:
        is_vector: Whether it is `MultiCell`, in which each entry has a list of ``width`` weights.
        is_mean: Whether each entry has a sample, of which a bin keeps the `Moments`.
        count: How many buffers there are. Other than for means, there is one for the weights, and
            for `Weight` one for their squares.
    """

    def __init__(self, storage: Any) -> None:
        if not isinstance(storage, storages.Storage):
            raise TypeError(
                f"expected a storage of hist's, but got {storage!r}\n"
                "Use one from sr.hist.storage, such as sr.hist.storage.Weight()."
            )
        if not isinstance(storage, _SUPPORTED):
            raise NotImplementedError(
                f"{type(storage).__name__} storage is not supported\n"
                "Use Double, Int64, Weight, Mean, WeightedMean or MultiCell storage."
            )
        self.original = storage
        self.is_vector = isinstance(storage, storages.MultiCell)
        self.width: int = storage.nelem if isinstance(storage, storages.MultiCell) else 1
        self.is_mean = isinstance(storage, _MEANS)
        self.keeps_squares = isinstance(storage, storages.Weight | storages.WeightedMean)
        self.count = len(means.Moments._fields) if self.is_mean else 1 + self.keeps_squares
        self.dtype = INDEX if isinstance(storage, storages.Int64) else FLOAT

    def matches(self, other: BinStorage) -> bool:
        """Return whether two storages are the same."""
        return type(self.original) is type(other.original) and self.width == other.width

    def one_per_entry(self, weight: Layout) -> Layout:
        """Wrap each list of `MultiCell` weights in a record, so that it broadcasts as one value."""
        if not self.is_vector:
            return weight

        def enclose(layouts: Sequence[Layout], _: int, __: Present) -> Sequence[Layout] | None:
            (layout,) = layouts
            if not is_list(unmask(layout)[1]):
                raise self.needs_vectors()
            if isinstance(layout, Lists) and not is_list(unmask(layout.content)[1]):
                return [Record(layout.xp, {"vector": layout}, layout.length)]
            return None

        return broadcast([weight], enclose)[0]

    def needs_vectors(self) -> TypeError:
        """Return the error for a `MultiCell` fill that lacks its weights."""
        return TypeError(
            f"MultiCell({self.width}) storage needs a list of weights for each entry\n"
            f"Pass weight= an array whose innermost lists have {self.width} items."
        )

    def accept(self, weight: Layout, present: Present) -> tuple[Buffer, Present]:
        """Return ``width`` flat weights for each entry, and which entries are present."""
        xp = weight.xp
        if self.is_vector:
            assert isinstance(weight, Record)
            weight, present = self._vector_items(weight.field("vector"), present)
        kinds = "biuf" if self.dtype == FLOAT else "biu"
        if not (isinstance(weight, Leaf) and (weight.unknown or weight.dtype.kind in kinds)):
            raise TypeError(
                f"cannot add weights of type {weight.type} to {self.original!r} storage\n"
                "Use real numbers, or with Int64 storage, integers."
            )
        return xp.astype(weight.data, self.dtype), present

    def _vector_items(self, vectors: Layout, present: Present) -> tuple[Layout, Present]:
        assert isinstance(vectors, Lists)
        xp, items = vectors.xp, vectors.content
        if vectors.size is None:
            fits = or_absent(xp, xp.equal(vectors.counts, self.width), present)
            starts = xp.check(
                vectors.segments.starts, fits, _WRONG_WIDTH, vectors.counts, self.width
            )
            items = items.take(runs(xp, starts, self.width))
        elif vectors.size != self.width:
            raise _WRONG_WIDTH.error([vectors.size, self.width])
        valid, items = unmask(items)
        if valid is not None:
            segments = Segments(xp, xp.full(vectors.length, self.width))
            whole = segments.reduce("min", xp.slice(valid, 0, segments.total))
            present = both(xp, present, whole)
        return items, present

    def addends(
        self, xp: NumpyLike, index: Buffer, weights: Buffer | None, samples: Layout | None
    ) -> tuple[Buffer, list[Buffer]]:
        """Given each entry's bin, return positions in the sums, and what to add to each sum."""
        if samples is not None:
            if not (isinstance(samples, Leaf) and samples.dtype.kind in "biuf"):
                raise TypeError(f"cannot average samples of type {samples.type}\nUse real numbers.")
            weights = xp.full(xp.length(index), 1.0) if weights is None else weights
            return index, [*means.of_entries(xp, weights, xp.astype(samples.data, FLOAT))]
        if weights is None:
            return index, [xp.full(xp.length(index), self.dtype.type(1))] * self.count
        if self.is_vector:
            index = runs(xp, xp.multiply(index, self.width), self.width)
            return index, [xp.slice(weights, 0, xp.length(index))]
        return index, [weights, xp.multiply(weights, weights)] if self.count == 2 else [weights]

    def merged(
        self, xp: NumpyLike, index: Buffer, addends: Sequence[Buffer], length: Scalar
    ) -> Sequence[Buffer]:
        """Return sums of some length, given addends or other sums, and the position of each."""
        if self.is_mean:
            return means.merged(xp, index, addends, length)
        return [xp.bincount(index, x, length) for x in addends]

    def added(
        self, xp: NumpyLike, first: Sequence[Buffer], second: Sequence[Buffer]
    ) -> Sequence[Buffer]:
        """Return the sums of two sets of the same bins together."""
        if not self.is_mean:
            return [*map(xp.add, first, second)]
        length = xp.length(first[0])
        index = xp.concat([xp.arange(length)] * 2)
        joined = [xp.concat(pair) for pair in zip(first, second, strict=True)]
        return self.merged(xp, index, [xp.slice(x, 0, xp.length(index)) for x in joined], length)

    def values(self, xp: NumpyLike, sums: Sequence[Buffer]) -> Buffer:
        """Return what hist calls the values of some bins."""
        return means.aligned(xp, sums).means(xp) if self.is_mean else sums[0]

    def variances(self, xp: NumpyLike, sums: Sequence[Buffer]) -> Buffer:
        """Return what hist calls their variances."""
        if self.is_mean:
            return means.aligned(xp, sums).variances_of_means(xp, self.keeps_squares)
        return sums[-1]

    def stored(self, sums: Sequence[NDArray[Any]]) -> Sequence[NDArray[Any]]:
        """Return some bins' sums as a view's `arrays` hold them."""
        if not self.is_mean:
            return sums
        bins = means.Moments(*sums)
        squares = [bins.squared_weights] if self.keeps_squares else []
        return [bins.weights, *squares, bins.means(NUMPY), bins.spread]

    def arrays(self, view: Any) -> list[NDArray[Any]]:
        """Return each member of a `hist.Hist`'s view, with a last axis of ``width``."""
        if self.is_vector:
            return [view.transpose(*range(1, view.ndim), 0)]
        sums = [view[name] for name in view.dtype.names] if self.count > 1 else [view]
        return [each[..., None] for each in sums]


def runs(xp: NumpyLike, starts: Buffer, size: Scalar) -> Buffer:
    """Return ``size`` consecutive positions from each start."""
    item = xp.arange(xp.multiply(xp.length(starts), size))
    return xp.add(xp.take(starts, xp.floor_divide(item, size)), xp.remainder(item, size))
