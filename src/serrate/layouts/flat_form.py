"""Taking a layout apart into a list of buffers, and putting it together again.

Programs, tasks and pickles deal only in flat buffers. To send a layout through one, `unpack` it,
keep the `FlatForm`, and give that the buffers that come out at the other end.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import Buffer, NumpyLike, Scalar
from serrate.layouts.buffers import (
    BufferKey,
    Path,
    blank,
    from_buffers,
    same_size_paths,
    to_buffers,
    unseen_paths,
)
from serrate.layouts.layout import Layout
from serrate.layouts.types import Type


@dataclass(frozen=True)
class FlatForm:
    """All of a layout but its length and its buffers.

    Attributes:
        keys: What each of the buffers is, in order.
        same_size: Where the lists are that will all turn out to have one size.
    """

    type: Type
    keys: tuple[BufferKey, ...]
    same_size: tuple[Path, ...] = ()

    def layout(
        self, xp: NumpyLike, length: Scalar, buffers: Sequence[Buffer], with_unseen: bool = False
    ) -> Layout:
        """Return the layout that has a length and a buffer for each key."""
        named = dict(zip(self.keys, buffers, strict=True))
        return from_buffers(
            xp,
            self.type,
            length,
            lambda key, _, n: xp.slice(named[key], 0, n),
            same_size=self.same_size,
            unseen=unseen_paths(self.keys) if with_unseen else (),
        )


def unpack(layout: Layout, with_unseen: bool = False) -> tuple[FlatForm, list[Buffer]]:
    """Return a layout's form and its buffers."""
    buffers = to_buffers(layout, with_unseen)
    return FlatForm(layout.type, tuple(buffers), same_size_paths(layout)), list(buffers.values())


def unpack_type(type: Type) -> tuple[FlatForm, list[Buffer]]:
    """Return the form of any layout of a type, and empty NumPy buffers of the right dtypes."""
    return unpack(blank(NUMPY, type, 0))
