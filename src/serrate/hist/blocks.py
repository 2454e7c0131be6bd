"""What one fill adds to a histogram, in flat buffers.

The labels of a growing category axis are not known until the data is read, so the whole histogram
cannot be one array. A *block* has a full set of the fixed axes' bins for each combination of labels
that its fill used. Its *heading* says where those labels are to be found. For example:

    h.fill(dataset="ttbar", pt=pt)        one set of pt bins; the label is in the heading
    h.fill(dataset=events.name, pt=pt)    a set for each name; the names are in the buffers
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.deferred import Deferred
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.backends.registry import backend_named
from serrate.backends.tracer import TYPETRACER, TypeTracer
from serrate.hist.axes import Label
from serrate.hist.bin_storage import BinStorage
from serrate.layouts.flat_form import FlatForm


@dataclass(frozen=True)
class Heading:
    """The labels of a block on the growing axes. Each axis is identified by its position.

    Attributes:
        constants: The label of each axis that was filled with one plain value.
        found: The form of the labels that come from arrays: records with a field for each such
            axis.
        booked: When one histogram is added to another, the labels that its axes were created with.
            A block with these has no buffers.
    """

    constants: tuple[tuple[int, Label], ...] = ()
    found: FlatForm | None = field(default=None, hash=False)
    booked: tuple[tuple[int, Label], ...] = ()


@dataclass(frozen=True)
class Block:
    """Sums that are dense over the fixed axes, once for each combination of labels that occurs.

    Attributes:
        buffers: The sums, then the buffers of any labels that were found. If any axis grows, the
            number of entries comes last, since a fill with none adds no labels.
    """

    xp: NumpyLike
    heading: Heading
    buffers: tuple[Buffer, ...]

    def on(self, xp: NumpyLike) -> Block:
        """Return the block on another nplike. On the TypeTracer, an eager one becomes constants."""
        if self.xp is xp:
            return self
        if isinstance(self.xp, Deferred):
            if xp is TYPETRACER:
                return self
            return Block(NUMPY, self.heading, tuple(self.xp.values(self.buffers))).on(xp)
        to_host = backend_named(self.xp.name).to_host
        return Block(xp, self.heading, tuple(xp.constant(to_host(x)) for x in self.buffers))

    @property
    def can_absorb(self) -> bool:
        """Whether later eager blocks with this heading may be added into this one.

        A block with no entries adds no labels. Adding a later block into such a one would make its
        labels appear earlier than they should, so that is not allowed.
        """
        if isinstance(self.xp, TypeTracer) or self.heading.found is not None:
            return False
        return not self.heading.constants or bool(self.xp.item(self.buffers[-1], 0))


def add_blocks(storage: BinStorage, blocks: Sequence[Block]) -> Block:
    """Return the sum of dense blocks that have one heading."""
    nplikes = [block.xp for block in blocks if block.xp is not NUMPY] or [NUMPY]
    xp = TYPETRACER if TYPETRACER in nplikes else nplikes[0]
    sums = blocks[0].on(xp).buffers
    for block in blocks[1:]:
        more, count = block.on(xp).buffers, storage.count
        entries = map(xp.add, sums[count:], more[count:])
        sums = (*storage.added(xp, sums[:count], more[:count]), *entries)
    return Block(xp, blocks[0].heading, sums)
