"""What a backend tells the scheduler about its device."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from serrate.compiler.uses import is_fill, unchecked
from serrate.ir import build
from serrate.ir.node import Node


class Extent(NamedTuple):
    """A length, as a scalar that is in memory and a number to add to it."""

    scalar: Node
    extra: int = 0


@dataclass(frozen=True)
class Target:
    """The kinds of fusion that suit one device.

    A node that is neither inlined nor a sink is a step of its own, which the backend provides.

    Attributes:
        inlines: Whether a loop may compute a node one position at a time.
        sinks: Whether a node for which the loop IR has a sink should end the loop that feeds it.
        largest_loop: The most values that one loop may compute or name. Compile time grows faster
            than a loop does, and a device may limit its arguments.
        siblings: Whether nodes of one length share a loop even if neither uses the other.
        fills_apart: Whether histogram fills share loops only with each other, and read their
            indexes and weights from memory.
        recomputes: Whether memory is so slow, beside arithmetic, that a cheap value should be
            computed again wherever it is needed, even at other positions, and never stored.
        private_bins: How many bins of histograms one loop can keep in fast memory.
        defers: Whether an ``accumulate`` must wait until every other step has succeeded.
            That needs ``fills_apart``.
    """

    inlines: Callable[[Node], bool]
    sinks: Callable[[Node], bool]
    largest_loop: int
    siblings: bool = False
    fills_apart: bool = False
    recomputes: bool = False
    private_bins: int = 0
    defers: Callable[[Node], bool] = lambda _: False

    def extent(self, length: Node) -> Extent:
        """Return what must be in memory for a length to be known."""
        length = unchecked(length)
        # Offsets are one longer than their counts, and that addition is not worth a launch.
        if self.recomputes and build.is_map(length, "add") and length.args[1] is build.integer(1):
            return Extent(unchecked(length.args[0]), 1)
        return Extent(length)

    def bins_kept(self, node: Node) -> int:
        """Return how many of the `private_bins` a node takes."""
        bins = build.scalar_value(node.operands[-1]) if is_fill(node) else None
        if bins is None or not 0 < bins <= self.private_bins:
            return 0
        # A power of two, so that histograms of about one size share a kernel.
        return 1 << (int(bins) - 1).bit_length()
